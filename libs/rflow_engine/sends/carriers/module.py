"""A Safe's payments, made by a key that is its module or that has a role in its Roles modifier."""

from collections.abc import Sequence
from dataclasses import dataclass

from rflow_chain.abi.interface import Interface
from rflow_chain.next_block import CallResult
from rflow_chain.records import Call, Log
from rflow_chain.safes import reports
from rflow_chain.safes.calls import SafeCall
from rflow_chain.simulation import Fails
from rflow_chain.tokens import FALSE
from rflow_engine.sends.carriers.base import Carrier
from rflow_engine.sends.proof import Proof, call_of
from rflow_journal.sends import NewSend, payer_of
from rflow_journal.statuses import Carriage, SendEffect
from rflow_project.models.signers import Roles

ROLES_ERRORS = Interface(
    [
        "error NotAuthorized(address module)",
        "error NoMembership()",
        "error ConditionViolation(uint8 status, bytes32 info)",
        "error ModuleTransactionFailed()",
    ]
).errors
_CALL_FAILS = "the Safe reports that its call fails"


def safe_call(payments: Sequence[NewSend], multi_send: str | None) -> SafeCall:
    """What a Safe is asked to do for one payment, or with `multi_send` for a batch."""
    calls = [call_of(payment) for payment in payments]
    return SafeCall.of_all(multi_send, calls) if multi_send else SafeCall.of(calls[0])


@dataclass(frozen=True)
class Module(Carrier):
    carriage = Carriage.MODULE

    roles: Roles | None

    def wrap(self, payments: Sequence[NewSend]) -> Call:
        inner = safe_call(payments, self.via)
        key = payments[0].sender
        if self.roles:
            return Call(key, self.roles.address, 0, inner.with_role(self.roles.key))
        return Call(key, payer_of(payments[0]), 0, inner.from_module())

    @staticmethod
    def failure_in(payer: str, logs: Sequence[Log]) -> Proof | None:
        succeeded = reports.module_call_succeeded(payer, logs)
        if succeeded is None:  # a modifier may lead to another Safe, or only queue the call
            return Proof(SendEffect.UNKNOWN, f"the Safe {payer} does not report that it made the call")
        return None if succeeded else Proof(SendEffect.NO_EFFECT, _CALL_FAILS)

    def _failure_in_simulation(self, payments: Sequence[NewSend], result: CallResult) -> Fails | None:
        if result.returned == FALSE:
            return Fails(_CALL_FAILS, is_revert=False)
        return super()._failure_in_simulation(payments, result)
