"""What a step's code is given, and how it answers."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, TypeVar
from uuid import UUID

from rflow_channels.alert import Alert
from rflow_engine.lineages import idempotency
from rflow_engine.memory.base import Memory, address_of
from rflow_engine.sets import members
from rflow_engine.sets.members import Finder
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.base import StepEffects
from rflow_executor.runner.records import LineageRecords
from rflow_journal.approvals import NewApproval
from rflow_journal.chain_delays import ChainDelay
from rflow_journal.counters import NewAddition
from rflow_journal.runs import Run
from rflow_journal.sends import NewSend
from rflow_journal.statuses import RunStatus, WaitStatus
from rflow_journal.stored_values import Address
from rflow_journal.waits import NewWait
from rflow_project.expressions import templates
from rflow_project.models.action import MemoryUse
from rflow_project.models.base import to_amount
from rflow_project.models.project import Project
from rflow_project.models.steps import Task
from rflow_runtime.secrets import redact
from rflow_values.errors import BadValue

# JSON that an action leaves when it parks, and gets back when it resumes. Nothing else looks inside it.
StepState = dict[str, Any]
_Value = TypeVar("_Value")


@dataclass(slots=True)
class Attempt:
    """One try at a step, an item or a compensation."""

    effects: StepEffects
    run: Run
    step: Task
    key: str
    revision: Revision
    scope: dict[str, Any]
    records: LineageRecords
    state: StepState  # what the step left when it last parked in this attempt
    now: datetime
    workflow_name: str  # as it is now, since an apply may have renamed it
    find_members: Finder
    trace_headers: dict[str, str] | None = None  # for its calls, if tracing is on

    @property
    def project(self) -> Project:
        return self.revision.project

    @property
    def idempotency_key(self) -> UUID:
        return idempotency.key_of(self.run, self.key)

    @property
    def call_timeout(self) -> float:
        """The seconds that one outside call may take."""
        return self.step.timeout.total_seconds() if self.step.timeout else 30

    def render(self, value: Any) -> Any:
        """The value with its expressions filled in."""
        return templates.render(value, self.scope)

    async def set_answers(
        self, tests: Collection[str], scopes: Iterable[Mapping[str, Any]] | None = None
    ) -> Mapping[str, Any]:
        """What a scope needs, by default the attempt's own, for these texts to call `in_set`."""
        return await members.with_answers(self.find_members, self.project, tests, scopes or [self.scope])

    def field(self, action: object, name: str, convert: Callable[[Any], _Value]) -> _Value:
        """One of the action's fields, rendered and converted. An error names the field."""
        try:
            return convert(self.render(getattr(action, name)))
        except BadValue as error:
            raise BadValue(f"{name.removesuffix('_')}: {error}") from None

    def address(self, use: MemoryUse) -> Address:
        """Where the counter or the state is kept."""
        key = self.field(use, "key", _to_key if use.key else str)
        return address_of(use.kind, self.workflow_name, use.namespace, key)

    def addition(self, use: MemoryUse) -> NewAddition:
        """What a counter adds, and under what limit."""
        most = None if use.max is None else self.field(use, "max", to_amount)
        return NewAddition(self.run.lineage_id, self.key, self.field(use, "add", to_amount), use.per, most)

    def min_block(self, network: str) -> int:
        """The newest block on this network that the run has acted on. Older state would not show it."""
        chain_id = self.project.network(network).chain_id
        blocks = list(self.records.sends.blocks.get(chain_id, ()))
        heard = [
            wait
            for wait in self.records.waits
            if wait.chain_id == chain_id and wait.status == WaitStatus.MATCHED
        ]
        blocks += [wait.output["block_number"] for wait in heard]
        blocks.append(self.records.delayed_to.get(network, 0))
        if self.run.trigger.get("network") == network:
            blocks.append(self.run.trigger["block_number"])
        return max(blocks, default=0)


@dataclass(slots=True)
class Done:
    """The step is over, with this output."""

    output: Any
    revision: int | None = None  # that rendered it, if it was parked since
    may_hold_secrets: bool = False
    is_pure: bool = False  # it has changed nothing outside, though its kind of action may


@dataclass(frozen=True, slots=True)
class Skipped:
    pass


@dataclass(slots=True)
class Parked:
    """The step waits, and its action is called again when the run is woken."""

    status: RunStatus
    state: StepState
    wake_at: datetime | None = None
    # Committed with the parking, so that the run and what it waits for appear together.
    new_sends: Sequence[NewSend] = ()
    new_waits: Sequence[NewWait] = ()
    new_delay: ChainDelay | None = None
    new_approval: NewApproval | None = None
    notice: tuple[Sequence[str], Alert] | None = None  # with its channels
    gives_up_at: datetime | None = None  # for a step that would otherwise be tried again for ever


@dataclass(frozen=True, slots=True)
class InJournal:
    """The step is decided from the journal, under its run's lock, and its result commits with what it changes."""

    decide: Callable[[Memory], Awaitable[Done | Parked]]


class Retryable(Enum):
    """When a failure is worth another attempt."""

    NEVER = auto()
    IF_ASKED = auto()  # when the step has a `retry`
    BY_DEFAULT = auto()


@dataclass
class StepFailed(Exception):
    kind: str
    message: str
    retryable: Retryable = Retryable.NEVER
    after: float = 0  # seconds that the other side asked for
    may_have_acted: bool = False
    needs_operator: bool = False  # no `on_failure` may act on it
    carried: StepState = field(default_factory=dict)  # the next attempt's state


def _to_key(value: Any) -> Any:
    """A missing customer must not count as one that all share."""
    if value is None or value == "":
        raise BadValue("it is empty")
    return redact(value)
