"""What one turn of a send loop knows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from rflow_chain.fees import Market
from rflow_chain.node import Node
from rflow_chain.records import Call, Header
from rflow_chain.signers.base import Signer
from rflow_engine.lineages import step_keys
from rflow_engine.workflows.definitions import Revision
from rflow_journal import notify, run_transitions, runs, sends
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.leases import Lease
from rflow_journal.notify import Topic
from rflow_journal.sends import Send, SendAttempt
from rflow_journal.source_logs import SourceLog
from rflow_project.models.chain import Gas, Network
from rflow_runtime.nodes import Nodes


@dataclass(frozen=True)
class AccountState:
    """What the journal held when the turn began."""

    revision: Revision
    pending: Sequence[Send]
    attempts: dict[UUID, list[SendAttempt]]
    queued: Sequence[Send]
    source_logs: dict[UUID, list[SourceLog]]
    lowest_unmined: int | None
    is_frozen: bool
    is_halted: bool
    now: datetime


@dataclass
class Turn:
    database: Database
    lease: Lease
    revision: Revision
    network: Network
    node: Node
    address: str
    signer: Signer | None  # None once the address's key has been replaced: its sends can only be watched
    head: Header
    nodes: Nodes
    _market: Market | None = None
    _balance: int | None = None
    _surcharges: dict[int, int] = field(default_factory=dict)

    @property
    def chain_id(self) -> int:
        return self.network.chain_id

    def gas_of(self, send: Send) -> Gas:
        """The step's own settings as the file has them now, so that an apply can raise its ceiling."""
        workflow = self.revision.project.workflows.get(sends.workflow_of(send))
        step = workflow and workflow.steps_by_id.get(step_keys.step_id_of(send.step_key))
        tasks = (step.compensate or () if step_keys.is_undo(send.step_key) else [step]) if step else ()
        for task in tasks:
            if task.send_transaction and (task is step or send.step_key.endswith(f"/{task.id}")):
                return self.network.gas.under(task.send_transaction.gas)
        return self.network.gas.under(send.gas and Gas.model_validate(send.gas))

    async def surcharge(self, send: Send) -> int:
        """What the chain may charge on top of gas."""
        size = len(send.data)
        if size not in self._surcharges:
            self._surcharges[size] = await self.node.l1_fee(size, self.head.number)
        return self._surcharges[size]

    async def market(self) -> Market:
        if self._market is None:
            self._market = await self.node.market(self.head)
        return self._market

    async def balance(self) -> int:
        if self._balance is None:
            self._balance = await self.node.balance(self.address, self.head.number)
        return self._balance


def call_of(send: Send) -> Call:
    return Call(send.sender, send.to, send.value, send.data)


async def lock_lineages(db: Connection, changed: Iterable[Send]) -> list[UUID]:
    """A send's fate concerns every run of its lineage."""
    return [run.id for run in await runs.of_lineages(db, {send.lineage_id for send in changed}, lock=True)]


async def wake(db: Connection, run_ids: Collection[UUID]) -> None:
    if run_ids:
        await run_transitions.wake(db, run_ids)
        await notify.send(db, Topic.RUNS)
