"""What a step's code is given, and how it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any
from uuid import UUID

from rflow_channels.alert import Alert
from rflow_engine.lineages.step_keys import external_id
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.live import Effects
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import Send
from rflow_journal.waits import Wait, WaitStatus
from rflow_project.expressions import templates
from rflow_project.models.project import Project
from rflow_project.models.steps import Task


@dataclass(slots=True)
class LineageRecords:
    """What the run's lineage had in the journal when the run was leased."""

    sends: Sequence[Send] = ()
    approvals: Sequence[ApprovalRequest] = ()
    waits: Sequence[Wait] = ()


@dataclass(slots=True)
class Attempt:
    effects: Effects
    run: Run
    step: Task
    key: str
    revision: Revision
    scope: dict[str, Any]
    records: LineageRecords
    state: dict[str, Any]  # what the step left when it last parked in this attempt
    now: datetime

    @property
    def project(self) -> Project:
        return self.revision.project

    @property
    def external_id(self) -> UUID:
        return external_id(self.run.lineage_id, self.key)

    @property
    def call_timeout(self) -> float:
        return self.step.timeout.total_seconds() if self.step.timeout else 30

    def render(self, value: Any) -> Any:
        return templates.render(value, self.scope)

    def min_block(self, network: str) -> int:
        """The newest block on this network that the run has acted on. Older state would not show it."""
        chain_id = self.project.network(network).chain_id
        blocks = [send.block_number or 0 for send in self.records.sends if send.chain_id == chain_id]
        heard = [
            wait
            for wait in self.records.waits
            if wait.chain_id == chain_id and wait.status == WaitStatus.MATCHED
        ]
        blocks += [wait.output["block_number"] for wait in heard]
        if self.run.trigger.get("network") == network:
            blocks.append(self.run.trigger["block_number"])
        return max(blocks, default=0)


@dataclass(slots=True)
class Done:
    output: Any


@dataclass(frozen=True, slots=True)
class Skipped:
    pass


@dataclass(slots=True)
class Parked:
    status: RunStatus
    state: dict[str, Any]
    wake_at: datetime | None = None
    # Committed with the parking, so that the run and what it waits for appear together.
    new_sends: Sequence[dict[str, Any]] = ()
    new_waits: Sequence[dict[str, Any]] = ()
    new_approval: dict[str, Any] | None = None
    notice: tuple[Sequence[str], Alert] | None = None  # with its channels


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
    carried: dict[str, Any] = field(default_factory=dict)  # the next attempt's state
