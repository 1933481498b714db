"""What one turn of a send loop knows."""

from collections.abc import Collection, Iterable, Sequence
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
from rflow_journal import notify, run_transitions, runs
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.leases import Lease
from rflow_journal.notify import Topic
from rflow_journal.presence import NetworkView
from rflow_journal.sends import Send, SendAttempt, SendOfWorkflow
from rflow_project.models.chain import Gas, Network
from rflow_runtime.nodes import Nodes


@dataclass(frozen=True)
class AccountState:
    """What the journal held when the turn began."""

    revision: Revision
    pending: Sequence[SendOfWorkflow]
    attempts: dict[UUID, list[SendAttempt]]
    queued: Sequence[SendOfWorkflow]
    causes: Causes
    lowest_unmined: int | None
    is_frozen: bool
    network: NetworkView | None  # as the indexer has published it
    awaits_finality: bool  # a run waits for a failed send to be final
    now: datetime


@dataclass
class Turn:
    """One pass of a send loop, at one head. What it asks the node of that head is asked once."""

    database: Database
    lease: Lease
    revision: Revision
    network: Network
    node: Node
    address: str
    signer: Signer | None  # None once the address's key has been replaced: its sends can only be watched
    head: Header
    nodes: Nodes
    decimals: dict[str, int | None]  # by token. The loop keeps it from turn to turn
    _market: Market | None = None
    _balance: int | None = None
    _surcharges: dict[tuple[int, int], int] = field(default_factory=dict)

    @property
    def chain_id(self) -> int:
        return self.network.chain_id

    def gas_of(self, send: SendOfWorkflow) -> Gas:
        """The send's gas settings.

        Its step's own are taken as the file has them now, so that an apply can raise a ceiling.
        """
        workflow = self.revision.project.workflows.get(send.workflow_name)
        task = workflow and step_keys.task_of(workflow, send.step_key)
        if task and task.is_send:
            return self.network.gas.under(task.action.gas_settings)
        return self.network.gas.under(Gas.model_validate(send.gas) if send.gas else None)

    async def surcharge(self, send: Send, gas_limit: int) -> int:
        """What the chain may charge for the send on top of gas."""
        # Rounded up to a power of two, so that sends which are much alike share one question.
        size = (len(send.data), 1 << gas_limit.bit_length())
        if size not in self._surcharges:
            self._surcharges[size] = await self.node.surcharge(*size, self.head.number)
        return self._surcharges[size]

    async def market(self) -> Market:
        """The going price of gas."""
        if self._market is None:
            self._market = await self.node.market(self.head)
        return self._market

    async def balance(self) -> int:
        """The signer's native balance."""
        if self._balance is None:
            self._balance = await self.node.balance(self.address, self.head.number)
        return self._balance


async def lock_lineages(db: Connection, changed: Iterable[Send]) -> list[UUID]:
    """The ids of all the runs in these sends' lineages, locked. A send's fate concerns each of them."""
    return await runs.lock_lineages(db, {send.lineage_id for send in changed})


async def wake(db: Connection, run_ids: Collection[UUID]) -> None:
    """Has executors look at these runs again."""
    if run_ids:
        await run_transitions.wake(db, run_ids)
        await notify.send(db, Topic.RUNS)
