"""Says in `status` when this executor is behind, and why."""

import time

from rflow_executor.runner.context import ExecutorContext
from rflow_executor.runner.pool import RunPool
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_EVERY = 5
_HEAVY = 0.4  # of the process's time
_FULL_FOR = 30


class OverloadWatch:
    def __init__(self, service: Service, context: ExecutorContext, pool: RunPool) -> None:
        self._loops = service.loops
        self._context = context
        self._pool = pool
        self._taken: dict[str, float] = {}
        self._looked_at = time.monotonic()
        service.loops.start("overload", self._look, every=_EVERY)

    async def _look(self) -> None:
        now = time.monotonic()
        taken = {name: share.taken for name, share in self._context.shares.items()}
        limit = _HEAVY * max(now - self._looked_at, _EVERY)
        reasons = [
            f"an executor is slowed by {name}, whose expressions and items take most of its time"
            for name, seconds in taken.items()
            if seconds - self._taken.get(name, 0) > limit
        ]
        reasons += [
            f"an executor is behind with {name}, and has no place for more of its runs. Add executors"
            for name, since in self._pool.full_since.items()
            if now - since > _FULL_FOR
        ]
        self._taken = taken
        self._looked_at = now
        self._loops.report_all("load", map(RflowError, reasons))
