"""What one turn of a send loop knows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import UUID

from rflow_chain.fees import Market
from rflow_chain.node import Node
from rflow_chain.records import Call, Header
from rflow_chain.signers import Signer
from rflow_engine.definitions import Revision
from rflow_journal import runs, signals, transitions
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.leases import Lease
from rflow_journal.sends import Send
from rflow_journal.signals import Signal
from rflow_project.models.chain import Network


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
    _market: Market | None = None
    _balance: int | None = None

    @property
    def chain_id(self) -> int:
        return self.network.chain_id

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
        await transitions.wake(db, run_ids)
        await signals.send(db, Signal.RUNS)
