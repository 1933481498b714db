"""What every change is: a plan, and then its apply. `submitting` is the wrapper around them."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from rflow_admin.problems import ApiError, Code
from rflow_admin.queues import Queue
from rflow_admin.tokens import Actor
from rflow_engine.sets.changing import SetStopped
from rflow_engine.workflows.definitions import Revision
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.documents import DecodedCall, TokenTotal
from rflow_project.models.config import Role
from rflow_project.models.project import Project
from rflow_values.errors import BadValue

Words = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class ChangeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    confirm: StrictBool = False
    """Without it, the reply is only the plan."""
    reason: Words | None = None
    plan_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")] | None = None
    """Applies the change only if its consequences are still those of that plan. It works once."""


class PlanView(BaseModel):
    id: str
    summary: str
    warnings: list[str]
    details: dict[str, Any]
    amounts: list[str]
    """The payments that it concerns, in words. Only a reply without `confirm` has them."""


class ChangeReply(BaseModel):
    applied: bool
    plan: PlanView
    result: dict[str, Any] | None


@dataclass(frozen=True)
class Plan:
    summary: str
    warnings: list[str] = field(default_factory=list)
    details: Mapping[str, object] = field(default_factory=dict)
    # What must be unchanged for a plan id to hold, if not all of the above.
    essence: Any = None


async def release_nobody() -> None:
    pass


@dataclass(frozen=True)
class Context:
    db: Connection
    revision: Revision
    actor: Actor
    reason: str | None
    will_apply: bool  # a plan by itself locks nothing
    older_services: Sequence[str]  # that still run the first release. Read only if the change touches runs
    # Releases the services that were held back until the change had locked its runs.
    note_runs_locked: Callable[[], Awaitable[None]] = release_nobody

    @property
    def project(self) -> Project:
        return self.revision.project


@dataclass
class Change(ABC):
    """One change by an operator. Its fields are the arguments that are audited, and the first is the target."""

    action: ClassVar[str]
    role: ClassVar[Role] = "operator"
    queue: ClassVar[Queue] = Queue.OTHER
    touches_runs: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.workflow_name: str | None = None  # `plan` fills it in, for the audit row
        self.known_totals: list[TokenTotal] = []  # of approvals that it has read, for their tokens' decimals

    async def look_ahead(self, database: Database) -> None:  # noqa: B027
        """Reads ahead of the transaction. Read inside it, the same rows would make concurrent changes conflict."""

    @abstractmethod
    async def plan(self, cx: Context) -> Plan:
        """What the change would do, after locking what it touches. It raises ApiError to refuse, and writes nothing."""

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        """After `plan`: the calls that it lets go, stops or leaves as they are, under words that say which."""
        return {}

    async def describe_backlog(self, cx: Context) -> list[str]:
        """After `plan`: lines about what it lets go that has no call yet."""
        return []

    def runs_concerned(self, result: Mapping[str, Any]) -> Collection[UUID]:
        """After `apply`: the runs that its audit row leads to."""
        return result.get("run_ids") or [result[name] for name in ("run_id", "new_run_id") if name in result]

    @abstractmethod
    async def apply(self, cx: Context) -> Mapping[str, object]:
        """The change's result, which is one of `results`. It runs just after `plan`, in the same transaction."""


def wrong_state(detail: str) -> ApiError:
    return ApiError(Code.WRONG_STATE, detail)


@contextmanager
def as_refusals() -> Iterator[None]:
    """Turns the engine's errors about a request into the API's."""
    try:
        yield
    except SetStopped as error:
        raise wrong_state(str(error)) from None
    except BadValue as error:
        raise ApiError(Code.INVALID_REQUEST, str(error)) from None
