"""How a run ends, and what that counts as."""

from dataclasses import dataclass

from rflow_engine.runs.failures import ErrorKind
from rflow_journal.rollbacks import Rollback
from rflow_journal.run_transitions import Settlement
from rflow_journal.statuses import RollbackCause, RunStatus

_NOT_PRODUCTION_FAILURES = (ErrorKind.DEFINITION_CHANGED, ErrorKind.OPERATOR)
_WORDS = {
    RunStatus.FAILED: "failed",
    RunStatus.DEAD_LETTER: "dead_letter",
    RunStatus.ROLLBACK_FAILED: "dead_letter",
}


@dataclass(slots=True)
class Ending(Settlement):
    halts: bool = False
    rolls_back: bool = False  # it is settled only once its compensations have run
    rollback: Rollback | None = None  # the one that this ends

    @property
    def heard_as(self) -> set[str]:
        """The words of a watcher's `on` that cover it."""
        if self.error is None or self.error["kind"] in _NOT_PRODUCTION_FAILURES:
            return set()
        words = {_WORDS[self.status]} if self.status in _WORDS else set()
        return words | {"failed"} if self.rollback and self.rollback.cause == RollbackCause.FAILURE else words

    @property
    def is_failure(self) -> bool:
        """Whether it counts towards the breaker."""
        return bool(self.heard_as) and (self.rollback is None or self.rollback.cause == RollbackCause.FAILURE)

    @property
    def is_imposed(self) -> bool:
        """Whether it comes from outside the run, and so may cut a step short."""
        is_operators = self.rollback is None and bool(self.error and self.error["kind"] == ErrorKind.OPERATOR)
        return is_operators or self.status in (RunStatus.SUPERSEDED, RunStatus.ORPHANED)
