"""What each kind of action must say of itself. Nothing outside its own two modules asks which kind it is."""

from abc import abstractmethod
from collections.abc import Set
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from rflow_project.checks.names import Outline
from rflow_project.models.batch import Batch, BatchUse
from rflow_project.models.chain import Gas
from rflow_project.models.kinds import Kind
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker
    from rflow_project.models.project import Project

StepOption = Literal["approval", "compensate", "cooldown", "for_each", "poll", "timeout"]


class Effect(Enum):
    """What a step leaves changed outside rflow, and so what a rollback must think of."""

    NONE = auto()
    REQUEST = auto()  # made at least once. Without a compensation, a rollback warns that it stands
    TRANSACTION = auto()  # made at most once, by the send loop. Without a compensation, it bars a rollback


@dataclass(frozen=True, kw_only=True)
class ActionFacts:
    options: Set[StepOption]
    """The options that its step may have, besides `if`, `retry` and `on_failure`."""
    reaches_outside: bool
    """Whether it calls anything outside. The results before it are then committed first."""
    has_idempotency_key: bool
    """Whether a repeat carries the same Idempotency-Key, which the plan of a retry then points out."""
    is_stored: bool
    """Whether the journal keeps what it renders, in which case it can use no secret."""
    why_no_compensation: str | None
    """The error for using it as a compensation, or None if it may be one."""
    mock_fields: tuple[str, ...] = ()
    """What a mock of it may hold, if not everything."""


class AwaitedSignal(NamedTuple):
    name: str
    source: Literal["token", "url"]


class MemoryUse(NamedTuple):
    """A value that outlasts runs."""

    kind: Literal["counter", "state"]
    namespace: str | None  # None for the workflow's own
    key: str  # as it is written
    max: Any = None  # a counter's, as it is written. So is `add`
    per: timedelta | None = None
    add: Any = None


class Action(Kind):
    """The value under an action's key. A field typed Any may hold expressions, and is converted once rendered.

    Fields named `network`, `contract` and `signer`, on it or on its `event`, may depend on the matrix.
    """

    facts: ClassVar[ActionFacts]

    @property
    @abstractmethod
    def effect(self) -> Effect: ...

    @abstractmethod
    def check(self, checker: "Checker", location: Location) -> Outline:
        """What its output will hold. Mistakes go to the checker's report; expressions are checked for it."""

    def names_for(self, key: str, output: Outline) -> dict[str, Outline]:
        """The names that expressions under one of its keys can use, besides the step's."""
        return {}

    @property
    def takes_a_log(self) -> bool:
        """Whether it uses up a log, which then satisfies no other run."""
        return False

    @property
    def awaited_signal(self) -> AwaitedSignal | None:
        return None

    @property
    def memory(self) -> MemoryUse | None:
        """The counter or the state that it reads or changes."""
        return None

    @property
    def is_decided_in_journal(self) -> bool:
        """Whether its result commits together with all that it changes. Its outcome is then never unknown."""
        return self.memory is not None

    @property
    def gas_payer(self) -> str | None:
        """Another signer, which sends it the coin for its gas."""
        return None

    @property
    def called_function(self) -> str | None:
        """The name of the user's function that it calls."""
        return None

    @property
    def gas_settings(self) -> Gas | None:
        """What it overrides of its network's."""
        return None

    @property
    def batch_settings(self) -> Batch | None:
        """How its payments may share a transaction."""
        return None

    def batch_use(self, project: "Project") -> BatchUse | None:
        return None

    @property
    def needs_newer_replicas(self) -> str | None:
        """A key of its own that it uses, and that the first release cannot read."""
        return None

    @property
    def urls(self) -> list[str]:
        """The templates of the URLs that it calls. A rehearsal makes a secret that starts one look like a URL."""
        return []
