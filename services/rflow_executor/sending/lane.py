"""The send loop of one address on one chain. One executor leads it at a time.

Each turn starts from the journal, so any executor can take over at any point:
decide what was mined, give nonces to what is queued, then sign, journal and broadcast what is unmined.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_chain.signers import Signer
from rflow_engine import definitions
from rflow_engine.definitions import Revision
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending import admission
from rflow_executor.sending.broadcast import Broadcaster
from rflow_executor.sending.finality import FinalityWatch
from rflow_executor.sending.outcomes import OutcomeWatch
from rflow_executor.sending.turn import Turn
from rflow_executor.world import World
from rflow_journal import lanes, sends
from rflow_journal.base import Connection
from rflow_journal.sends import Send, SendAttempt
from rflow_journal.signals import Signal
from rflow_project.models.project import Project
from rflow_runtime.leadership import Leadership
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

# A node that mines on demand has the receipt almost at once.
_FIRST_LOOK = 0.05


@dataclass(frozen=True)
class _Journal:
    revision: Revision
    pending: Sequence[Send]
    attempts: dict[UUID, list[SendAttempt]]
    queued: Sequence[Send]
    is_frozen: bool


class SendLoop:
    def __init__(
        self, service: Service, world: World, metrics: ExecutorMetrics, chain_id: int, address: str
    ) -> None:
        self._service, self._world, self._chain_id, self._address = service, world, chain_id, address
        self._outcomes, self._finality, self._broadcaster = (
            OutcomeWatch(),
            FinalityWatch(),
            Broadcaster(metrics),
        )
        self._leadership: Leadership | None = None
        self._has_work = True
        self._loop = service.loops.start(
            f"sends of {address} on chain {chain_id}", self._tick, every=1, on=[Signal.SENDS]
        )

    def has_work(self, has_work: bool) -> None:
        if has_work and not self._has_work:
            self._loop.nudge()
        self._has_work = has_work

    async def _tick(self) -> bool:
        if not self._has_work:
            return False
        if self._leadership is None:
            self._signer(self._service.revision.project)  # one that lacks the key leaves the lane to others
            self._leadership = Leadership(
                self._service, f"sends:{self._chain_id}:{self._address}", self._loop.nudge
            )
        if (lease := self._leadership.lease) is None:
            return False
        journal = await self._service.database.transact(self._read_journal)
        project = journal.revision.project
        name = project.network_name(self._chain_id)
        if name is None:
            await self._service.database.transact(admission.send_back, lease, journal.queued)
            return False
        network, node = project.networks[name], self._world.nodes.get(project, name)
        self._loop.every = network.poll_interval.total_seconds()
        turn = Turn(
            self._service.database,
            lease,
            journal.revision,
            network,
            node,
            self._address,
            self._signer(project),
            await node.header(),
        )
        if await self._finality.review(turn):
            return True
        if not journal.pending and not journal.queued:
            return False
        mined = await self._outcomes.review(turn, journal.pending, journal.attempts)
        unmined = mined.unmined
        may_sign = not journal.is_frozen and mined.all_explained
        admitted = await admission.admit(turn, journal.queued, unmined, journal.attempts, may_sign=may_sign)
        await self._broadcaster.push(turn, [*unmined, *admitted], journal.attempts, may_sign=may_sign)
        if admitted:
            self._loop.every = min(self._loop.every, _FIRST_LOOK)
        return len(admitted) == admission.BATCH

    async def _read_journal(self, db: Connection) -> _Journal:
        lane = await lanes.get(db, self._chain_id, self._address)
        pending = await sends.pending(db, self._chain_id, self._address)
        return _Journal(
            revision=await definitions.load(db),
            pending=pending,
            attempts=await sends.attempts_of(db, [send.id for send in pending]),
            queued=await sends.ready_for_nonce(db, self._chain_id, self._address, admission.BATCH),
            is_frozen=bool(lane and lane.frozen),
        )

    def _signer(self, project: Project) -> Signer | None:
        """Raises if the address may belong to a key that this process lacks."""
        lacking = None
        for name in project.signers:
            try:
                if (signer := self._world.keys.get(project, name)).address == self._address:
                    return signer
            except RflowError as error:
                lacking = error
        if lacking:
            raise lacking
        return None
