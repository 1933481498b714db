"""`set`."""

from rflow_executor.runner.attempt import Attempt, Done
from rflow_executor.runner.handler import Handler
from rflow_project.actions.set import SetValues


async def perform(attempt: Attempt, values: SetValues) -> Done:
    return Done(attempt.render(values.root), may_hold_secrets=True)


HANDLER = Handler(SetValues, perform)
