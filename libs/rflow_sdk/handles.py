"""One trigger's run, and its replays."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Generic
from uuid import UUID

from rflow_sdk.connection import AsyncConnection, Connection
from rflow_sdk.errors import Error, RunFailed, RunTimeout
from rflow_sdk.operations import AnyConnection
from rflow_sdk.replies import ChangeReply, RunResult
from rflow_sdk.runs import Runs

_LONGEST_POLL = 25.0  # proxies cut a silent request off at 30 s or more


class _Handle(Generic[AnyConnection]):
    def __init__(
        self, runs: Runs[AnyConnection], run_ids: Sequence[UUID | str], duplicate: bool = False
    ) -> None:
        self._runs: Runs[AnyConnection] = runs
        self.run_ids = [UUID(str(run_id)) for run_id in run_ids]
        """More than one only for a workflow with a matrix."""
        self.duplicate = duplicate
        """Whether its key had come before."""

    @property
    def run_id(self) -> UUID:
        if len(self.run_ids) != 1:
            raise Error(
                f"its matrix made {len(self.run_ids)} runs. Use client.handle(id) for each of its run_ids."
            )
        return self.run_ids[0]


class _Deadline:
    def __init__(self, timeout: float | timedelta | None) -> None:
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        self._at = float("inf") if seconds is None else time.monotonic() + seconds

    @property
    def next_wait(self) -> float:
        return round(min(max(self._at - time.monotonic(), 0), _LONGEST_POLL), 3)

    def has_ended(self, result: RunResult) -> bool:
        """Whether the run has completed. Raises if it has ended otherwise, or the time is up."""
        if result.settled and result.status != "completed":
            raise RunFailed(result)
        if not result.settled and not self.next_wait:
            raise RunTimeout(result)
        return result.settled


class Handle(_Handle[Connection]):
    def result(self, timeout: float | timedelta | None = None) -> Any:
        """The run's output, once it has completed. Raises RunFailed or RunTimeout."""
        deadline = _Deadline(timeout)
        while not deadline.has_ended(found := self._runs.result(self.run_id, wait=deadline.next_wait)):
            pass
        return found.output

    def status(self) -> RunResult:
        """How things stand now."""
        return self._runs.result(self.run_id)

    def signal(self, name: str, body: Any = None) -> ChangeReply:
        return self._runs.signal(self.run_id, name, body)


class AsyncHandle(_Handle[AsyncConnection]):
    async def result(self, timeout: float | timedelta | None = None) -> Any:
        deadline = _Deadline(timeout)
        while not deadline.has_ended(found := await self._runs.result(self.run_id, wait=deadline.next_wait)):
            pass
        return found.output

    async def status(self) -> RunResult:
        return await self._runs.result(self.run_id)

    async def signal(self, name: str, body: Any = None) -> ChangeReply:
        return await self._runs.signal(self.run_id, name, body)
