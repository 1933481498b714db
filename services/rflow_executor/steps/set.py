"""`set`."""

from rflow_executor.runner.attempt import Attempt, Done
from rflow_executor.runner.handler import Handler
from rflow_project.actions.set import SetValues
from rflow_runtime.secrets import redact


async def perform(attempt: Attempt, values: SetValues) -> Done:
    return Done(redact(attempt.render(values.root)))


HANDLER = Handler(SetValues, perform)
