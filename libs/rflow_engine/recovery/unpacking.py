"""The payments inside a transaction of ours, which the carriers have wrapped. These are pure."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_chain import disperse
from rflow_chain.activity.records import GAS_MARK
from rflow_chain.records import Call, Receipt
from rflow_chain.safes import reports
from rflow_chain.safes.calls import EXEC_TRANSACTION, SafeCall
from rflow_engine.sends.sweeps import transfer_data
from rflow_journal.found import NewCall
from rflow_journal.statuses import CallState, Carriage
from rflow_project.models.project import Project


@dataclass(frozen=True, slots=True)
class Contents:
    payer: str
    carriage: Carriage | None
    via: str | None
    calls: list[Call]  # none, if it was a no-op or has failed


def digest_of(to: str, value: int, data: bytes) -> str:
    """It is stored, so its form must never change."""
    return hashlib.sha256(f"{to}/{value}/".encode() + data).hexdigest()[:32]


def shape_of(to: str, data: bytes) -> str:
    """It is stored, so its form must never change."""
    return f"{to}/{data[:4].hex()}" if data else "coin"


def new_calls(transaction_id: UUID, calls: list[Call]) -> list[NewCall]:
    """Gas money stays ours, so nothing waits for a run to claim it."""
    return [
        NewCall(
            transaction_id,
            place,
            call.to,
            call.value,
            call.data,
            digest_of(call.to, call.value, call.data),
            shape_of(call.to, call.data),
            CallState.FORGOTTEN if call.data == GAS_MARK else CallState.OPEN,
        )
        for place, call in enumerate(calls)
    ]


def of_safe_call(safe: str, call: SafeCall, carriage: Carriage) -> Contents:
    inner = call.parts(safe)
    is_rejection = inner == [Call(safe, safe, 0, b"")]
    return Contents(safe, carriage, call.to if call.is_delegated else None, [] if is_rejection else inner)


def of_transaction(projects: Sequence[Project], network: str, call: Call, receipt: Receipt) -> Contents:
    """A call counts as a carrier only where the file has had one. A step may make the same call as its own payment."""
    key = call.sender
    for safe in (safe for project in projects for safe in project.safes.values()):
        if safe.proposer and call.to == safe.address and call.data[:4] == EXEC_TRANSACTION.selector:
            return Contents(key, Carriage.EXECUTION, None, [])  # its payments are found at the Safe's nonce
        is_its = safe.module and call.to == (safe.roles.address if safe.roles else safe.address)
        if is_its and (inner := SafeCall.in_module_call(call.data)):
            if receipt.succeeded and reports.module_call_succeeded(safe.address, receipt.logs) is not False:
                return of_safe_call(safe.address, inner, Carriage.MODULE)
            return Contents(safe.address, Carriage.MODULE, None, [])
    if not receipt.succeeded or call == Call(key, key, 0, b""):
        return Contents(key, None, None, [])
    is_via = any(
        use.network == network and use.via == call.to for project in projects for use in project.batch_uses
    )
    if is_via and (batch := disperse.payments_in(call.data)):
        token, payments = batch
        calls = [
            Call(key, token, 0, transfer_data(to, amount)) if token else Call(key, to, amount, b"")
            for to, amount in payments
        ]
        return Contents(key, Carriage.DISPERSE, call.to, calls)
    return Contents(key, None, None, [call])
