"""How far a backfill has come, and how long the rest may take."""

import time

from rflow_journal.documents import BackfillProgress


class BackfillMeter:
    def __init__(self) -> None:
        self._start: tuple[int, float] | None = None

    def measure(self, block: int | None, target: int) -> BackfillProgress | None:
        """How far the backfill has come, or None if there is none or it has only begun.

        `block` is where the slowest cursor stands, or None when none is behind.
        """
        if block is None or self._start is None or block < self._start[0]:
            self._start = None if block is None else (block, time.monotonic())
            return None
        done = block - self._start[0]
        left = max(target - block, 0)
        if not done:
            return None
        return {
            "percent": 100 * done // (done + left),
            "seconds_left": round((time.monotonic() - self._start[1]) * left / done),
        }
