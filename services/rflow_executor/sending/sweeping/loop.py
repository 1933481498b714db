"""One loop and one lease for a derived set on a chain. An address with nothing to send costs nothing."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_chain.signers.base import Signer
from rflow_chain.signers.key_tree import KeyTree
from rflow_executor.effects.live import Effects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending.account_loop import AccountLoop
from rflow_executor.sending.account_turns import AccountTurns
from rflow_journal import accounts, sends, sweeps
from rflow_journal.accounts import Frozen
from rflow_journal.base import Connection
from rflow_journal.leases import Lease
from rflow_journal.sweeps import Workload
from rflow_project.models.project import Project
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_ADDRESSES_A_TICK = 40  # they share one head, which must not grow old
_AT_ONCE = 3
_POLLS_BETWEEN_LOOKS = 5  # at an address where nothing has changed, for its bumps and deadlines


@dataclass
class _Busy:
    turns: AccountTurns
    seen: tuple[Workload, str] | None = None  # what its last turn began with, and at which head
    looked_at: float = 0


class DerivedLoop(AccountLoop):
    def __init__(
        self, service: Service, effects: Effects, metrics: ExecutorMetrics, chain_id: int, sender: str
    ) -> None:
        super().__init__(service, effects, chain_id, sender, sender)
        self._set = sender.removeprefix(sends.DERIVED)
        self._new_turns = partial(AccountTurns, service, effects, metrics, chain_id)
        self._finality = self._new_turns(sender, self._signer)
        self._busy: dict[str, _Busy] = {}

    def _tree(self, project: Project) -> KeyTree | None:
        """None once the set has left the file. Raises if this process lacks its phrase."""
        declared = project.address_sets.get(self._set)
        return self._effects.keys.tree(project, declared.derive) if declared and declared.derive else None

    def _signer(self, project: Project) -> None:
        self._tree(project)

    def _key_of(self, workload: Workload, project: Project) -> Signer | None:
        tree = self._tree(project)
        signer = tree.signer(workload.key_index) if tree else None
        if signer and signer.address != workload.sender:
            raise RflowError(
                f"the phrase of {self._set} does not give {workload.sender}. Give the first one again."
            )
        return signer

    async def _read_work(self, db: Connection) -> tuple[list[Workload], set[str], Frozen]:
        if not (workloads := await sweeps.workloads(db, self._chain_id, self._set)):
            return [], set(), Frozen(set(), is_everything=False)
        return workloads, await sweeps.awaiting_gas(db, self._chain_id), await accounts.frozen(db)

    async def _lead(self, lease: Lease) -> bool:
        project = self._service.revision.project
        workloads, awaiting_gas, frozen = await self._service.database.transact(self._read_work)
        self._busy = {each.sender: self._busy.get(each.sender) or self._start(each) for each in workloads}
        workloads = [each for each in workloads if each.in_flight or each.sender not in awaiting_gas]
        name = project.network_name(self._chain_id)
        head = await self._effects.nodes.get(project, name).head() if name and workloads else None

        async def head_of(node: Node) -> Header:
            return head or await node.head()

        if await self._finality.take(lease, head_of):
            return True
        self._loop.every = self._finality.next_in
        stale_before = time.monotonic() - _POLLS_BETWEEN_LOOKS * self._finality.next_in
        # A new block changes nothing for a frozen address that has nothing in flight.
        heads = {
            each.sender: head.hash if head and (each.in_flight or each.sender not in frozen) else ""
            for each in workloads
        }
        due = [
            each
            for each in workloads
            if self._busy[each.sender].seen != (each, heads[each.sender])
            or self._busy[each.sender].looked_at < stale_before
        ]
        due.sort(key=lambda each: self._busy[each.sender].looked_at)
        places = asyncio.Semaphore(_AT_ONCE)

        async def take_turn(workload: Workload) -> None:
            busy = self._busy[workload.sender]
            async with places:
                busy.looked_at = time.monotonic()
                busy.seen = (workload, heads[workload.sender])
                await busy.turns.take(lease, head_of)
            self._loop.every = min(self._loop.every, busy.turns.next_in)
            if busy.turns.has_decided:
                self._finality.note_decisions()

        outcomes = await asyncio.gather(*map(take_turn, due[:_ADDRESSES_A_TICK]), return_exceptions=True)
        failures = [outcome for outcome in outcomes if outcome]
        # What is wrong with one address must not slow the others down.
        own = [each for each in failures if isinstance(each, RflowError) and len(failures) < len(outcomes)]
        self._service.loops.report_all(f"sweeps of {self._set} on {self._chain_id}", own[:1])
        for failure in failures:
            if failure not in own:
                raise failure
        return len(due) > _ADDRESSES_A_TICK

    def _start(self, workload: Workload) -> _Busy:
        return _Busy(self._new_turns(workload.sender, partial(self._key_of, workload)))
