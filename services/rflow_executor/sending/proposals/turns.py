"""One turn: decide what the Safe has executed, see to what is still open, then propose what is queued."""

from collections.abc import Sequence

from rflow_chain.safes import reading
from rflow_executor.effects.live import Effects
from rflow_executor.sending import canonical_check
from rflow_executor.sending.cancelling import cancels_of
from rflow_executor.sending.proposals import deciding, proposing
from rflow_executor.sending.proposals.access import Access
from rflow_executor.sending.proposals.tending import Tender
from rflow_executor.sending.turn import AccountState, Turn
from rflow_journal.sends import SendOfWorkflow


class ProposalTurns:
    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._tender = Tender()

    async def take(self, turn: Turn, state: AccountState, queued: Sequence[SendOfWorkflow]) -> bool:
        """Whether it has decided or made a proposal, so that there is more to do at once."""
        next_nonce = await reading.nonce_after(turn.node, turn.address, turn.head.number)
        names = {send.signer for send in (*state.pending, *queued)}
        access = {name: found for name in names if (found := Access.of(self._effects, turn, name))}
        used = [send for send in state.pending if send.nonce is not None and send.nonce < next_nonce]
        if await deciding.decide(turn, state, used, access):
            return True
        live = state.pending[len(used) :]
        statuses = await canonical_check.of_turn(turn, state, live, queued)
        cancels = await cancels_of(turn, state, live, statuses)
        if any(send.id in cancels and not send.cancel for send in live):
            return True
        await self._tender.tend(turn, state, live, statuses, access, next_nonce)
        ahead = [each for send in live if not send.cancel for each in state.carried[send.id]]
        for name in {send.signer for send in queued}:
            own = [send for send in queued if send.signer == name]
            if await proposing.propose(turn, own, ahead, statuses, access[name], next_nonce):
                return True
        return False
