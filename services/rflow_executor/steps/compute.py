"""`set` and `assert`."""

from typing import Any

from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, StepFailed
from rflow_project.expressions import templates
from rflow_project.models.actions import Assert
from rflow_runtime.secrets import redact


async def set_values(attempt: Attempt, values: dict[str, Any]) -> Done:
    return Done(redact(attempt.render(values)))


async def assert_that(attempt: Attempt, check: Assert) -> Done:
    if templates.holds(check.that, attempt.scope):
        return Done({})
    message = (
        templates.render_text(check.message, attempt.scope) if check.message else f"{check.that} is not true"
    )
    raise StepFailed(ErrorKind.ASSERTION, message)
