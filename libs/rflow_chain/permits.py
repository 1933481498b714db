"""Recognises the typed data that lets somebody take tokens."""

from dataclasses import dataclass
from typing import Any

from rflow_chain.hexes import has_address_form
from rflow_chain.typed_data import TypedData

_UNLIMITED = 2**256 - 1
_PERMIT2_FIELDS = {
    "PermitSingle": "details",
    "PermitBatch": "details",
    "PermitTransferFrom": "permitted",
    "PermitBatchTransferFrom": "permitted",
    "PermitWitnessTransferFrom": "permitted",
    "PermitBatchWitnessTransferFrom": "permitted",
}


@dataclass(frozen=True, slots=True)
class Permit:
    token: str
    recipient: str  # who may take the tokens, or gets them
    amount: int


def may_be_permit(primary_type: str) -> bool:
    return "Permit" in primary_type or primary_type.endswith("WithAuthorization")


def permit_in(data: TypedData) -> Permit | None:
    """What it releases, if it is a permit for one token: ERC-2612's, DAI's, ERC-3009's or Permit2's."""
    if not may_be_permit(data.primary_type):
        return None
    message = data.message
    token = data.domain.get("verifyingContract")
    amount: Any = message.get("value")
    # By its type, since whoever asks for a Permit2 signature names the witness, and could call that `details`.
    if inner := _PERMIT2_FIELDS.get(data.primary_type):
        details = message[inner] if isinstance(message.get(inner), dict) else {}
        token = details.get("token")
        amount = details.get("amount")
    elif "value" not in message and isinstance(message.get("allowed"), bool):
        amount = _UNLIMITED if message["allowed"] else 0
    recipient = message.get("spender", message.get("to"))
    are_addresses = has_address_form(token) and has_address_form(recipient)
    is_amount = type(amount) is int and amount >= 0
    return Permit(str(token), str(recipient), amount) if are_addresses and is_amount else None
