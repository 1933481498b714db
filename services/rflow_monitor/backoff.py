"""When something that could not be delivered is tried again."""

from datetime import timedelta

TRIED_FOR = timedelta(days=1)
FIRST = 2.0
LONGEST = 300.0


def wait_after(attempts: int, asked_for: float) -> timedelta:
    return timedelta(seconds=max(min(FIRST * 2 ** min(attempts - 1, 10), LONGEST), asked_for))
