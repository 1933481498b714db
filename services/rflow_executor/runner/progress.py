"""The attempt that a parked run is in the middle of. It is stored in the run's row."""

from dataclasses import dataclass, field
from datetime import datetime

from rflow_executor.runner.attempt import StepState
from rflow_journal.documents import StoredProgress


@dataclass(slots=True)
class Progress:
    step: str
    attempt: int = 1
    started_at: datetime | None = None
    not_before: datetime | None = None
    state: StepState = field(default_factory=dict)
    hitch: str | None = None  # what an executor lacked for it. For operators, and never read back

    @classmethod
    def of(cls, stored: StoredProgress | None, step: str) -> "Progress":
        """The stored progress if it is this step's, and otherwise that of a first attempt."""
        if not stored or stored["step"] != step:
            return cls(step)
        return cls(
            step, stored["attempt"], _time(stored["started_at"]), _time(stored["not_before"]), stored["state"]
        )

    def stored(self) -> StoredProgress:
        return StoredProgress(
            step=self.step,
            attempt=self.attempt,
            started_at=self.started_at,
            not_before=self.not_before,
            state=self.state,
            hitch=self.hitch,
        )


def _time(stored: datetime | str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if isinstance(stored, str) else stored
