"""`assert`."""

from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_project.actions.assert_ import Assert
from rflow_project.expressions import templates


async def perform(attempt: Attempt, check: Assert) -> Done:
    if templates.holds(check.that, attempt.scope):
        return Done({})
    message = (
        templates.render_text(check.message, attempt.scope) if check.message else f"{check.that} is not true"
    )
    raise StepFailed(ErrorKind.ASSERTION, message)


HANDLER = Handler(Assert, perform)
