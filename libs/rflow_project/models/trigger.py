"""What each kind of trigger must say of itself, and the four things that can fire one."""

from abc import abstractmethod
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.events import EventSource
from rflow_project.models.kinds import Kind
from rflow_project.timetable import Timetable
from rflow_values.problems import Location
from rflow_values.times import time_text

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker
    from rflow_project.models.project import Project


@dataclass(frozen=True, kw_only=True)
class TriggerFacts:
    is_a_log: bool
    """Whether a run's `trigger` is a log or a transaction, with its place in its block."""
    starts_by_hand: bool
    """Whether `workflow trigger` may start it."""
    is_lost_in_pause: bool
    """Whether one that falls in a pause is skipped for good."""
    secret_keys: tuple[str, ...]
    """Its keys whose values are secrets, and are stored by name only."""
    main_key: str | None
    """The key of `trigger` that a rehearsal's made-up trigger stands for, unless it has that key itself."""
    in_rehearsal: Mapping[str, str] | None
    """What replaces its settings in a rehearsal of an unapplied file, if they hold secrets or name other workflows."""


@dataclass(frozen=True)
class RehearsalStart:
    project: "Project"
    moment: datetime
    head: int  # of the trigger's network, if it has one


class Trigger(Kind):
    """The value under a trigger's key. Each kind derives from one of the four classes below."""

    facts: ClassVar[TriggerFacts]
    is_inline: ClassVar[bool] = False
    """Whether its fields stand directly under `trigger`, as in `every: 5m`. One of them is named for its kind."""

    @abstractmethod
    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        """What `trigger.` will hold. Mistakes go to the checker's report."""

    @property
    def condition(self) -> str | bool:
        """What must hold for it to make a run."""
        return True

    @property
    def heard_event(self) -> EventSource | None:
        """The event whose logs fire it."""
        return None

    @property
    def watched_sets(self) -> list[str]:
        """The address sets whose members it listens for."""
        return []

    @property
    def needs_newer_replicas(self) -> str | None:
        """A setting that it uses, and that the first release cannot read."""
        return None

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        """What a rehearsed run sees as `trigger`, from what its user gave."""
        # Steps take these two as the place on a chain that the run began at.
        return {key: value for key, value in given.items() if key not in ("network", "block_number")}


class ChainTrigger(Trigger):
    """An indexer fires it from a cursor, with the `SCAN` of `rflow_indexer.triggers.<kind>`."""

    if TYPE_CHECKING:  # each kind declares the field itself, in its place among its own
        network: str

    @property
    def first_block(self) -> int | str:
        """Where a new cursor starts: a number, latest or deployment."""
        return "latest"

    @abstractmethod
    def blocks_between(self, first: int, last: int) -> range:
        """The blocks that fire it by their number alone."""


class ClockTrigger(Trigger):
    """An indexer fires it at the times of its timetable. It needs no module there."""

    @property
    @abstractmethod
    def timetable(self) -> Timetable: ...

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        return outline_of(["scheduled_at", "input"])

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        return super().made_up({"scheduled_at": time_text(start.moment), "input": {}} | given, start)


class RequestTrigger(Trigger):
    """Admin fires it, from the `router` of `rflow_admin.triggers.<kind>`."""


class FailureTrigger(Trigger):
    """The engine fires it in the transaction that settles another workflow's run. It needs no module there."""

    @abstractmethod
    def hears(self, workflow: str, words: Set[str]) -> bool:
        """Whether it fires for a failure of this workflow that these words of `on` cover."""


FAMILIES = (ChainTrigger, ClockTrigger, RequestTrigger, FailureTrigger)
