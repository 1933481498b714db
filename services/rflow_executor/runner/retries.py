"""Whether a failed attempt gets another, and when."""

from datetime import timedelta

from rflow_executor.runner.attempt import Retryable, StepFailed
from rflow_project.models.steps import Retry, Task

_DEFAULT = Retry()
_LONGEST_BACKOFF = timedelta(minutes=5)


def wait_before_retry(step: Task, attempt: int, failure: StepFailed) -> timedelta | None:
    """How long to wait before the next attempt, or None if there is to be none."""
    policy = {
        Retryable.NEVER: None,
        Retryable.IF_ASKED: step.retry,
        Retryable.BY_DEFAULT: step.retry or _DEFAULT,
    }[failure.retryable]
    if policy is None or attempt >= policy.attempts:
        return None
    backoff = min(policy.backoff * 2 ** min(attempt - 1, 16), max(policy.backoff, _LONGEST_BACKOFF))
    return max(backoff, timedelta(seconds=failure.after))
