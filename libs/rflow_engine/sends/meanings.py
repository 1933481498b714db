"""What a call does with money, as a person would put it. An allowance or a signature is no payment."""

from dataclasses import dataclass
from enum import StrEnum

from rflow_chain.hexes import to_bytes
from rflow_chain.tokens import is_transfer, token_move
from rflow_journal.documents import DecodedCall
from rflow_journal.ledger import NATIVE


class CallKind(StrEnum):
    PAYMENT = "payment"
    ALLOWANCE = "allowance"
    PERMIT = "permit"  # an allowance that is given by a signature
    SIGNATURE = "signature"
    SWEEP = "sweep"  # of an amount that is not known yet
    CALL = "call"


@dataclass(frozen=True, slots=True)
class Meaning:
    kind: CallKind
    to: str  # who gets the money or the right to it, or else the contract
    token: str | None = None
    amount: int | None = None
    owner: str | None = None  # whose tokens they are, if not the caller's


def names_an_nft(call: DecodedCall) -> bool:
    """ERC-721's `transferFrom` and `approve` have ERC-20's selectors. Only the ABI says that the number is an id."""
    return any(name.lower().strip("_") in ("tokenid", "id") for name in call["args"] or ())


def meaning_of(call: DecodedCall) -> Meaning:
    if "signs" in call:
        if permit := call["signs"]["permit"]:
            return Meaning(CallKind.PERMIT, permit["recipient"], permit["token"], permit["amount"])
        return Meaning(CallKind.SIGNATURE, call["to"])
    if "sweeps" in call and not (call["value"] or call["function"]):
        return Meaning(CallKind.SWEEP, call["sweeps"]["to"], call["to"] if call["contract"] else NATIVE)
    if call["data"] == "0x":
        return Meaning(CallKind.PAYMENT, call["to"], NATIVE, call["value"])
    # With coin beside it, a token's call is shown whole, so that neither amount hides the other.
    if not call["value"] and not names_an_nft(call) and (move := token_move(to_bytes(call["data"]))):
        kind = CallKind.PAYMENT if is_transfer(move) else CallKind.ALLOWANCE
        return Meaning(kind, move.recipient, call["to"], move.amount, move.owner)
    return Meaning(CallKind.CALL, call["to"], NATIVE if call["value"] else None, call["value"] or None)
