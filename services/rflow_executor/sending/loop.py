"""The send loop of one address on one chain. One executor leads it at a time.

Each turn starts from the journal, so any executor can take over at any point:
decide what was mined, give nonces to what is queued, then sign, journal and broadcast what is unmined.
"""

from dataclasses import replace

from rflow_chain.signers.base import Signer
from rflow_engine.workflows import definitions
from rflow_executor.effects.live import Effects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending import admission, canonical_check
from rflow_executor.sending.broadcast import Broadcaster
from rflow_executor.sending.causes import read_causes
from rflow_executor.sending.finality import FinalityWatch
from rflow_executor.sending.outcomes import OutcomeWatch
from rflow_executor.sending.turn import AccountState, Turn
from rflow_journal import accounts, presence, sends
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_project.models.project import Project
from rflow_runtime.leadership import Leadership
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

# A node that mines on demand has the receipt almost at once.
_FIRST_LOOK = 0.05


class SendLoop:
    def __init__(
        self, service: Service, effects: Effects, metrics: ExecutorMetrics, chain_id: int, address: str
    ) -> None:
        self._service = service
        self._effects = effects
        self._chain_id = chain_id
        self._address = address
        self._outcomes = OutcomeWatch()
        self._finality = FinalityWatch()
        self._broadcaster = Broadcaster(metrics)
        self._leadership: Leadership | None = None
        self._decimals: dict[str, int | None] = {}
        self._has_work = True
        self._loop = service.loops.start(
            f"sends of {address} on chain {chain_id}", self._tick, every=1, on=[Topic.SENDS]
        )

    def has_work(self, has_work: bool) -> None:
        """Tells the loop whether its account has an open send. Without one it idles."""
        if has_work and not self._has_work:
            self._loop.nudge()
        self._has_work = has_work

    async def _tick(self) -> bool:
        """Whether to take another turn at once, after taking one if this executor leads the account."""
        if not self._has_work:
            return False
        if self._leadership is None:
            # An executor that lacks the key raises here, and so leaves the account to others.
            self._signer(self._service.revision.project)
            self._leadership = Leadership(
                self._service, f"sends:{self._chain_id}:{self._address}", self._loop.nudge
            )
        if (lease := self._leadership.lease) is None:
            return False
        state = await self._service.database.transact(self._read_state)
        project = state.revision.project
        if (name := project.network_name(self._chain_id)) is None:
            await self._service.database.transact(admission.send_back, lease, state.queued)
            return False
        if state.network and state.network.halted:
            return False
        network = project.networks[name]
        nodes = self._effects.nodes
        node = nodes.get(project, name)
        self._loop.every = network.poll_interval.total_seconds()
        if self._finality.can_wait(state, network.poll_interval):
            return False
        head = await node.head()
        if cap := network.facts.max_tx_gas:  # to a send, the chain's cap is the size of a block
            head = replace(head, gas_limit=min(head.gas_limit or cap, cap))
        turn = Turn(
            self._service.database,
            lease,
            state.revision,
            network,
            node,
            self._address,
            self._signer(project),
            head,
            nodes,
            self._decimals,
        )
        if await self._finality.review(turn, state):
            return True
        return await self._take_turn(turn, state) if state.pending or state.queued else False

    async def _take_turn(self, turn: Turn, state: AccountState) -> bool:
        """Whether there may be more to do at once, after deciding, admitting and broadcasting."""
        mined = await self._outcomes.review(turn, state.pending, state.attempts)
        if len(mined.unmined) < len(state.pending):
            self._finality.note_decisions()
        log_statuses = await canonical_check.log_statuses(turn, [*mined.unmined, *state.queued], state.causes)
        admitted = await admission.admit(
            turn,
            state,
            mined.unmined,
            log_statuses,
            may_sign=mined.all_explained and not state.is_frozen,
            most_unmined=self._broadcaster.most_unmined(turn),
        )
        unmined = [*mined.unmined, *admitted]
        await self._broadcaster.push(turn, state, unmined, log_statuses, may_sign=mined.all_explained)
        if (
            lowest := next((send.nonce for send in (*mined.unexplained, *unmined)), None)
        ) != state.lowest_unmined:
            await turn.database.transact(
                accounts.publish_lowest_unmined, self._chain_id, self._address, lowest
            )
        if admitted:
            self._loop.every = min(self._loop.every, _FIRST_LOOK)
        return len(admitted) == admission.BATCH or mined.has_decided_again

    async def _read_state(self, db: Connection) -> AccountState:
        account = await accounts.get(db, self._chain_id, self._address)
        pending = await sends.pending(db, self._chain_id, self._address)
        queued = await sends.ready_for_nonce(db, self._chain_id, self._address, admission.BATCH)
        network = (await presence.networks(db)).get(self._chain_id)
        return AccountState(
            revision=await definitions.load(db),
            pending=pending,
            attempts=await sends.attempts_of(db, [send.id for send in pending]),
            queued=queued,
            causes=await read_causes(db, pending, queued),
            lowest_unmined=account.lowest_unmined if account else None,
            is_frozen=await accounts.is_frozen(db, self._address),
            network=network,
            awaits_finality=not (pending or queued)
            and await sends.has_unfinal_failure(db, self._chain_id, self._address),
            now=await now(db),
        )

    def _signer(self, project: Project) -> Signer | None:
        """The signer that has this address, or None if its key has been replaced.

        Raises if the address may belong to a key that this process lacks.
        """
        lacking = None
        for name in project.signers:
            try:
                if (signer := self._effects.keys.get(project, name)).address == self._address:
                    return signer
            except RflowError as error:
                lacking = error
        if lacking:
            raise lacking
        return None
