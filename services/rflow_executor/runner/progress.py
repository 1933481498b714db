"""The attempt that a parked run is in the middle of. It is stored in the run's row."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(slots=True)
class Progress:
    step: str
    attempt: int = 1
    started_at: datetime | None = None
    not_before: datetime | None = None
    state: dict[str, Any] = field(default_factory=dict)
    hitch: str | None = None  # what an executor lacked for it. For operators, and never read back

    @classmethod
    def of(cls, stored: dict[str, Any] | None, step: str) -> "Progress":
        if not stored or stored["step"] != step:
            return cls(step)
        started_at, not_before = (
            stored[key] and datetime.fromisoformat(stored[key]) for key in ("started_at", "not_before")
        )
        return cls(step, stored["attempt"], started_at, not_before, stored["state"])

    def stored(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}
