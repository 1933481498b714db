"""A key's batch: one call to a contract with Disperse's interface."""

from collections.abc import Sequence

from rflow_chain import disperse
from rflow_chain.records import Call
from rflow_engine.sends.carriers.base import Carrier
from rflow_journal.sends import NewSend
from rflow_journal.statuses import Carriage


class Disperse(Carrier):
    carriage = Carriage.DISPERSE
    is_all_or_nothing = True

    def wrap(self, payments: Sequence[NewSend]) -> Call:
        assert self.via is not None
        first = payments[0]
        data = disperse.call_data(
            first.to if first.data else None,
            [payment.recipient for payment in payments],
            [payment.amount or payment.value for payment in payments],
        )
        return Call(first.sender, self.via, sum(payment.value for payment in payments), data)
