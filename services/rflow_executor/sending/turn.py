"""What one turn of a send loop knows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from rflow_chain.fees import Market
from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_chain.signers.base import Signer
from rflow_engine.lineages import step_keys
from rflow_engine.workflows.definitions import Revision
from rflow_executor.sending.causes import Causes
from rflow_journal import leases, notify, run_transitions, runs, send_transitions
from rflow_journal.accounts import Frozen
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.leases import Lease
from rflow_journal.notify import Topic
from rflow_journal.presence import NetworkView
from rflow_journal.sends import Send, SendAttempt, SendOfWorkflow
from rflow_journal.statuses import Carriage
from rflow_project.models.chain import Gas, Network
from rflow_project.models.project import Project
from rflow_runtime.nodes import Nodes


@dataclass(frozen=True)
class AccountState:
    """What the journal held when the turn began."""

    revision: Revision
    pending: Sequence[SendOfWorkflow]  # what has its nonces: payments, and carriers
    carried: Mapping[UUID, Sequence[SendOfWorkflow]]  # the payments that each carrier is for
    attempts: dict[UUID, list[SendAttempt]]
    queued: Sequence[SendOfWorkflow]
    causes: Causes
    lowest_unmined: int | None
    frozen: Frozen
    network: NetworkView | None  # as the indexer has published it
    awaits_finality: bool  # a run waits for a failed send to be final
    # From before `queued` was read, so that whatever was deferred then is still later than this.
    now: datetime

    def decided_by(self, send: Send) -> Sequence[Send]:
        """The payments inside a mined transaction. Those of a proposal are decided at its Safe's nonce instead."""
        return () if send.carriage == Carriage.EXECUTION else self.carried.get(send.id, ())


@dataclass
class BaseTurn:
    """One pass of an account's loop."""

    database: Database
    lease: Lease
    revision: Revision
    chain_id: int
    address: str
    nodes: Nodes
    decimals: dict[str, int | None]  # by token. The loop keeps it from turn to turn

    @property
    def project(self) -> Project:
        return self.revision.project

    async def head_of(self, node: Node) -> Header:
        return await node.head()


@dataclass
class Turn(BaseTurn):
    """One pass of a send loop, at one head. What it asks the node of that head is asked once."""

    network: Network
    node: Node
    signer: Signer | None  # None once the address's key has been replaced: its sends can only be watched
    head: Header
    _market: Market | None = None
    _balance: int | None = None
    _confirmed: int | None = None
    _surcharges: dict[tuple[int, int], int] = field(default_factory=dict)

    async def head_of(self, node: Node) -> Header:
        return self.head if node.rpc.chain_id == self.chain_id else await node.head()

    def gas_of(self, send: SendOfWorkflow) -> Gas:
        """The send's gas settings.

        Its step's own are taken as the file has them now, so that an apply can raise a ceiling.
        """
        workflow = self.revision.project.workflows.get(send.workflow_name)
        task = workflow and step_keys.task_of(workflow, send.step_key)
        if task and task.is_send:
            return self.network.gas.under(task.action.gas_settings)
        return self.network.gas.under(Gas.model_validate(send.gas) if send.gas else None)

    async def surcharge(self, data_size: int, gas_limit: int) -> int:
        """What the chain may charge for a transaction on top of gas."""
        # Rounded up to a power of two, so that sends which are much alike share one question.
        size = (data_size, 1 << gas_limit.bit_length())
        if size not in self._surcharges:
            self._surcharges[size] = await self.node.surcharge(*size, self.head.number)
        return self._surcharges[size]

    async def market(self) -> Market:
        """The going price of gas."""
        if self._market is None:
            self._market = await self.node.market(self.head)
        return self._market

    async def confirmed(self) -> int:
        """The highest block at the network's confirmation depth."""
        if self._confirmed is None:
            self._confirmed = await self.node.confirmed_height(self.head, self.network.confirmations)
        return self._confirmed

    async def balance(self) -> int:
        """The signer's native balance."""
        if self._balance is None:
            self._balance = await self.node.balance(self.address, self.head.number)
        return self._balance


async def lock_lineages(db: Connection, changed: Iterable[Send]) -> list[UUID]:
    """The ids of all the runs in these sends' lineages, locked. A send's fate concerns each of them."""
    return await runs.lock_lineages(db, {send.lineage_id for send in changed if not send.is_carrier})


async def wake(db: Connection, run_ids: Collection[UUID]) -> None:
    """Has executors look at these runs again."""
    if run_ids:
        await run_transitions.wake(db, run_ids)
        await notify.send(db, Topic.RUNS)


async def note_waiting(db: Connection, turn: BaseTurn, notes: Mapping[UUID, str | None]) -> None:
    await leases.fence(db, turn.lease)
    await send_transitions.note_waiting(db, notes)
