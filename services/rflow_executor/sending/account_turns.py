"""The turns of one address on one chain.

Each turn starts from the journal, so any executor can take over at any point:
decide what was mined, give nonces to what is queued, then sign, journal and broadcast what is unmined.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import chain

from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_chain.signers.base import Signer
from rflow_engine.sends import batches
from rflow_engine.sends.proposals import executes_rejection
from rflow_engine.workflows import definitions
from rflow_executor.effects.live import Effects
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.sending import admission, canonical_check, pool_moves, screening
from rflow_executor.sending.broadcast import Broadcaster
from rflow_executor.sending.causes import read_causes
from rflow_executor.sending.finality import FinalityWatch
from rflow_executor.sending.outcomes import OutcomeWatch
from rflow_executor.sending.proposals.turns import ProposalTurns
from rflow_executor.sending.sweeping import queueing, top_ups
from rflow_executor.sending.turn import AccountState, Turn
from rflow_journal import account_sends, accounts, presence, sends
from rflow_journal.base import Connection, now
from rflow_journal.leases import Lease
from rflow_journal.sends import SendOfWorkflow
from rflow_journal.statuses import Carriage
from rflow_project.models.project import Project
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

# A node that mines on demand has the receipt almost at once.
_FIRST_LOOK = 0.05
_SINGLES_A_TURN = 200
_BATCHED_A_TURN = 2000


class AccountTurns:
    """For a derived set as a whole, it only watches the finality of what its addresses have sent."""

    def __init__(
        self,
        service: Service,
        effects: Effects,
        metrics: ExecutorMetrics,
        chain_id: int,
        address: str,
        find_signer: Callable[[Project], Signer | None],
    ) -> None:
        self.next_in = 1.0  # seconds until another turn is due
        self.has_decided = False  # in its last turn
        self.is_quiet = False  # its last turn had nothing to ask the chain
        self._service = service
        self._effects = effects
        self._chain_id = chain_id
        self._address = address
        self._find_signer = find_signer
        self._outcomes = OutcomeWatch()
        self._finality = FinalityWatch()
        self._broadcaster = Broadcaster(metrics)
        self._proposals = ProposalTurns(effects)
        self._decimals: dict[str, int | None] = {}

    def note_decisions(self) -> None:
        self.has_decided = True
        self._finality.note_decisions()

    async def take(self, lease: Lease, head_of: Callable[[Node], Awaitable[Header]] = Node.head) -> bool:
        """Whether to take another turn at once, after taking one."""
        self.has_decided = False
        self.is_quiet = False
        state = await self._service.database.read(self._read_state)
        project = state.revision.project
        if (name := project.network_name(self._chain_id)) is None:
            await self._service.database.transact(screening.send_back, lease, state.queued)
            return False
        if state.network and state.network.halted:
            return False
        network = project.networks[name]
        nodes = self._effects.nodes
        node = nodes.get(project, name)
        self.next_in = network.poll_interval.total_seconds()
        if self._finality.can_wait(state, network.poll_interval):
            self.is_quiet = True
            return False
        head = await head_of(node)
        if cap := network.facts.max_tx_gas:  # to a send, the chain's cap is the size of a block
            head = replace(head, gas_limit=min(head.gas_limit or cap, cap))
        turn = Turn(
            self._service.database,
            lease,
            state.revision,
            self._chain_id,
            self._address,
            nodes,
            self._decimals,
            network,
            node,
            self._find_signer(project),
            head,
        )
        if await self._finality.review(turn, state):
            return True
        if not (state.pending or state.queued):
            return False
        queued = await self._queued(turn, state)
        if (state.pending or state.queued)[0].carriage != Carriage.PROPOSAL:
            if turn.signer and turn.signer.address != self._address:
                raise RflowError(
                    f"{self._address} is declared as a Safe, but has sends of a key. Correct the file."
                )
            return await self._take_turn(turn, state, queued)
        if has_decided := await self._proposals.take(turn, state, queued):
            self.note_decisions()
        return has_decided

    async def _queued(self, turn: Turn, state: AccountState) -> Sequence[SendOfWorkflow]:
        """The queued sends to try in this turn."""
        queued = await screening.current(turn, state.queued, has_key=turn.signer is not None)
        queued = await pool_moves.without_those_for_others(turn, queued)
        queued = await queueing.without_those_that_wait(turn, state, queued)
        queued, next_at = batches.ripe(queued, state.now)
        if next_at:
            self.next_in = min(self.next_in, (next_at - state.now).total_seconds())
        return [] if self._address in state.frozen else queued

    async def _take_turn(self, turn: Turn, state: AccountState, queued: Sequence[SendOfWorkflow]) -> bool:
        """Whether there may be more to do at once, after deciding, admitting and broadcasting."""
        mined = await self._outcomes.review(turn, state)
        if len(mined.unmined) < len(state.pending):
            self.note_decisions()
        log_statuses = await canonical_check.of_turn(turn, state, mined.unmined, queued)
        room = max(self._broadcaster.most_unmined(turn) - len(mined.unmined), 0) if mined.all_explained else 0
        # The one waits for Postgres and the other for the node. Both end before any nonce is taken.
        deciding = asyncio.create_task(self._outcomes.decide(turn, state))
        try:
            tried = await admission.try_queued(turn, state, queued, mined.unmined, log_statuses, room)
        except asyncio.CancelledError:
            deciding.cancel()
            raise
        finally:
            decided = await deciding
        admitted = await admission.admit(turn, tried, self._effects) if tried else []
        unmined = [*mined.unmined, *admitted]
        await self._broadcaster.push(turn, state, unmined, log_statuses, may_sign=mined.all_explained)
        for send, lack in self._broadcaster.short_of_gas:
            await turn.database.transact(top_ups.queue_for_bump, turn, self._effects, send, lack)
        if (
            lowest := next((send.nonce for send in (*mined.unexplained, *unmined)), None)
        ) != state.lowest_unmined:
            await turn.database.transact(
                accounts.publish_lowest_unmined, self._chain_id, self._address, lowest
            )
        if admitted:
            self.next_in = min(self.next_in, _FIRST_LOOK)
        # The new block of a send that a reorg had undone may be final already.
        return (bool(admitted) and len(state.queued) >= _SINGLES_A_TURN) or any(
            send.was_undone for send in decided
        )

    async def _read_state(self, db: Connection) -> AccountState:
        moment = await now(db)
        account = await accounts.get(db, self._chain_id, self._address)
        frozen = await accounts.frozen(db)
        revision = await definitions.load(db)
        pending: Sequence[SendOfWorkflow] = ()
        queued: Sequence[SendOfWorkflow] = ()
        if not self._address.startswith(sends.DERIVED):
            pending = await account_sends.pending(db, self._chain_id, self._address)
            place = (self._chain_id, self._address, frozen.addresses)
            if self._address in frozen and self._find_signer(revision.project):
                queued = await account_sends.ready_to_leave(db, *place, revision.number, _BATCHED_A_TURN)
            else:
                queued = await account_sends.ready_for_nonce(db, *place, _SINGLES_A_TURN, _BATCHED_A_TURN)
        # A carrier is its own lineage, and an execution's is its proposal.
        serving = [send for send in (*pending, *queued) if send.is_carrier and not executes_rejection(send)]
        by_carrier = await sends.carried_by(db, {send.lineage_id for send in serving})
        carried = {send.id: by_carrier[send.lineage_id] for send in serving}
        network = (await presence.networks(db)).get(self._chain_id)
        return AccountState(
            revision=revision,
            pending=pending,
            carried=carried,
            attempts=await sends.attempts_of(db, [send.id for send in pending]),
            queued=queued,
            causes=await read_causes(db, [*pending, *chain(*carried.values())], queued),
            lowest_unmined=account.lowest_unmined if account else None,
            frozen=frozen,
            network=network,
            awaits_finality=not (pending or queued)
            and await account_sends.has_unfinal_failure(db, self._chain_id, self._address),
            now=moment,
        )
