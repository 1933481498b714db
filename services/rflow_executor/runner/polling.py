"""`poll`: repeats a read or a call until its output passes a test. The run is parked in between."""

from datetime import datetime
from typing import Any

from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, Parked, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_journal.statuses import RunStatus
from rflow_project.expressions import set_questions, templates
from rflow_project.models.action import Action
from rflow_project.models.steps import Poll
from rflow_values.durations import duration_text


async def poll(attempt: Attempt, rule: Poll, handler: Handler[Any], action: Action) -> Done | Parked:
    """The action's output once it passes the test or time is up, and until then a parking for the next try."""
    earlier = attempt.state.get("deadline")
    deadline = (
        datetime.fromisoformat(earlier) if earlier else attempt.now + rule.timeout if rule.timeout else None
    )
    state = {"deadline": deadline and deadline.isoformat()}
    try:
        result = await handler.perform(attempt, action)
    except StepFailed as failure:  # only an answer can time out: an outage says nothing of what is awaited
        failure.carried = state
        raise
    assert isinstance(result, Done)
    scope = {**attempt.scope, "output": result.output}
    scope |= await attempt.set_answers(set_questions.tests_in(rule.until), [scope])
    is_met = templates.holds(rule.until, scope)
    if not is_met and (deadline is None or attempt.now < deadline):
        wake_at = min(filter(None, (attempt.now + rule.every, deadline)))
        return Parked(RunStatus.WAITING_DELAY, state, wake_at, gives_up_at=deadline)
    if not is_met and rule.on_timeout == "fail" and rule.timeout:
        raise StepFailed(
            ErrorKind.TIMEOUT,
            f"{rule.until} did not hold within {duration_text(rule.timeout)}",
        )
    return Done(
        {**result.output, "timed_out": not is_met},
        may_hold_secrets=result.may_hold_secrets,
        is_pure=result.is_pure,
    )
