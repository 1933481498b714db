"""What the executor needs of each kind of action."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from rflow_executor.runner.attempt import Attempt, Done, InJournal, Parked, Skipped
from rflow_journal.documents import DecodedCall
from rflow_project.models.action import Action

_Action = TypeVar("_Action", bound=Action)


@dataclass(frozen=True)
class Handler(Generic[_Action]):
    model: type[_Action]
    perform: Callable[[Attempt, _Action], Awaitable[Done | Skipped | Parked | InJournal]]
    """Makes one attempt. It raises StepFailed or BadValue to fail it."""
    is_underway: Callable[[Attempt], bool] = lambda attempt: False
    """Whether a parked attempt is past the point where a pause or an edit can hold it."""
    preview: Callable[[Attempt, _Action], DecodedCall] | None = None
    """The call that `perform` would make, for an action that can have an approval."""

    def __post_init__(self) -> None:
        if "approval" in self.model.facts.options and self.preview is None:
            raise TypeError(f"{self.model.kind} can have an approval, so its handler needs a preview")
