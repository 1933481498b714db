"""What each kind of carrier says: how it wraps payments, how it is simulated, and what its receipt shows of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar
from uuid import UUID

from rflow_chain.next_block import CallResult
from rflow_chain.records import Call, Log
from rflow_chain.simulation import Fails, Trial
from rflow_engine.sends.carriers.records import carrier_send
from rflow_engine.sends.proof import Proof
from rflow_engine.sends.shares import batch_proofs
from rflow_journal.documents import BatchSettings
from rflow_journal.sends import NewSend
from rflow_journal.statuses import Carriage, SendEffect


@dataclass(frozen=True)
class Carrier(ABC):
    carriage: ClassVar[Carriage]
    is_all_or_nothing: ClassVar[bool] = False  # as a Trial has it

    signer: str  # whose nonce it takes
    via: str | None  # the contract that makes its payments one after another, if it is a batch

    @abstractmethod
    def wrap(self, payments: Sequence[NewSend]) -> Call:
        """The one call that makes all these payments."""

    @staticmethod
    def failure_in(payer: str, logs: Sequence[Log]) -> Proof | None:
        """What the logs of a call that did not revert say against all its payments, if anything."""
        return None

    def trial(self, payments: Sequence[NewSend]) -> Trial:
        first = payments[0]
        return Trial(
            call=self.wrap(payments),
            gas_limit=None,  # a step's own is for its call, and not for what wraps that
            min_gas=0 if self.via else first.min_gas or 0,
            needs_code=True,
            is_intricate=True,
            judge=partial(self._failure_in_simulation, payments),
            is_all_or_nothing=self.is_all_or_nothing,
        )

    def _failure_in_simulation(self, payments: Sequence[NewSend], result: CallResult) -> Fails | None:
        if result.logs is None:
            return None
        proofs = [self.failure_in(payments[0].payer or "", result.logs)]
        proofs += [proof for proof, _ in batch_proofs(payments, result.logs)] if self.via else []
        failed = next((proof for proof in proofs if proof and proof.effect != SendEffect.TOOK_EFFECT), None)
        return Fails(failed.why, is_revert=False) if failed else None

    def send_for(self, carrier_id: UUID, payments: Sequence[NewSend]) -> NewSend:
        """The journal's record of the carrier."""
        batch = BatchSettings(max=len(payments), wait_ms=0, via=self.via) if self.via else None
        call = self.wrap(payments)
        return carrier_send(
            carrier_id, carrier_id, payments[0], call, self.carriage, self.signer, payments[0].payer, batch
        )
