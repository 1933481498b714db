"""How a run ends, and what that counts as."""

from dataclasses import dataclass
from typing import Any

from rflow_engine.failures import ErrorKind
from rflow_journal.runs import Run, RunStatus

_NOT_PRODUCTION_FAILURES = (ErrorKind.DEFINITION_CHANGED, ErrorKind.OPERATOR)


@dataclass(frozen=True, slots=True)
class Ending:
    run: Run
    status: RunStatus
    error: dict[str, Any] | None = None
    halts: bool = False

    @property
    def is_failure(self) -> bool:
        """Whether watchers and the breaker hear of it."""
        failed = self.status in (RunStatus.FAILED, RunStatus.DEAD_LETTER)
        return failed and self.error is not None and self.error["kind"] not in _NOT_PRODUCTION_FAILURES

    @property
    def is_imposed(self) -> bool:
        """Whether it comes from outside the run, and so may cut a step short."""
        return self.status == RunStatus.SUPERSEDED or (self.error or {}).get("kind") == ErrorKind.OPERATOR
