"""`python`: at least once, under a stable idempotency key."""

from typing import Any

from rflow_engine.runs.failures import ErrorKind
from rflow_executor.effects.functions import ReplyLost
from rflow_executor.effects.http import ReplyTooLarge
from rflow_executor.runner.attempt import Attempt, Done, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_project.actions.python import Python
from rflow_values.errors import BadValue
from rflow_values.function_calls import FunctionCall

_RETRYABLE = {
    "missing": Retryable.BY_DEFAULT,  # its new code may be on its way
    "retry": Retryable.BY_DEFAULT,
    "outage": Retryable.BY_DEFAULT,
    "raised": Retryable.IF_ASKED,
}


async def perform(attempt: Attempt, action: Python) -> Done:
    name = action.function
    call = FunctionCall(
        function=name,
        args=attempt.field(action, "args", _to_arguments),
        idempotency_key=str(attempt.idempotency_key),
        run_id=str(attempt.run.id),
        workflow=attempt.workflow_name,
        step_id=attempt.key,
        only_if_pure=False,
    )
    if attempt.trace_headers:
        call["trace_headers"] = attempt.trace_headers
    try:
        reply = await attempt.effects.call_function(attempt.project, call, attempt.call_timeout)
    except ReplyTooLarge:
        raise StepFailed(
            ErrorKind.FUNCTION, f"{name}: the result is past the limit of 5 MB", may_have_acted=True
        ) from None
    except (ReplyLost, TimeoutError) as error:
        kind = ErrorKind.TIMEOUT if isinstance(error, TimeoutError) else ErrorKind.FUNCTION
        why = str(error) or "no answer in time"
        raise StepFailed(kind, f"{name}: {why}", Retryable.BY_DEFAULT, may_have_acted=True) from None
    outcome = reply["outcome"]
    if outcome == "returned":
        return Done({"result": reply["result"]}, may_hold_secrets=True, is_pure=reply["is_pure"])
    raise StepFailed(
        ErrorKind.FUNCTION,
        f"{name}: {reply['message']}",
        _RETRYABLE.get(outcome, Retryable.NEVER),
        after=reply.get("after", 0) / 1000,
        may_have_acted=outcome in ("outage", "raised") and not reply["is_pure"],
    )


def _to_arguments(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadValue("expected a map of its parameters' names and their values")
    return value


HANDLER = Handler(Python, perform)
