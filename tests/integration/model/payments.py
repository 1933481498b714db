"""The payments inside a transaction or a proposal, read from its bytes."""

from dataclasses import dataclass

from eth_abi import decode
from eth_utils import function_signature_to_4byte_selector as selector
from eth_utils import to_checksum_address

from tests.integration.model.tags import Tag, tags_in

SIGNATURES = "signatures"  # as an account
_CALL = ["address", "uint256", "bytes", "uint8"]
_FROM_MODULE = selector(f"execTransactionFromModule({','.join(_CALL)})")
EXECUTE = selector(f"execTransaction({','.join(_CALL)},uint256,uint256,uint256,address,address,bytes)")
_MULTI_SEND = selector("multiSend(bytes)")
_TOKENS = selector("disperseTokenSimple(address,address[],uint256[])")
_COINS = selector("disperseEther(address[],uint256[])")
_TRANSFER = selector("transfer(address,uint256)")


@dataclass(frozen=True)
class Place:
    """One nonce of a key or of a Safe. A signature has a place of its own, which is its id."""

    network: str
    account: str
    nonce: int | str


@dataclass(frozen=True)
class Payment:
    place: Place
    payer: str
    to: str
    amount: int
    tag: Tag
    asset: str | None  # that a budget can see it move


@dataclass(frozen=True)
class Outcome:
    """What stands at a payment's place."""

    payment: Payment
    block: int
    timestamp: int
    has_paid: bool
    quote: int | None = None


def place_of(send):
    """The place of a send as the API shows it. One that has none yet gets one that is nobody's."""
    if "signs" in send["call"]:
        return Place("main", SIGNATURES, None if send["status"] in ("queued", "refused") else send["id"])
    return Place(send["network"], (send["carrier"] or send)["sender"], send["nonce"])


def payments_in(place, payer, to, value, data):
    head, body = data[:4], data[4:]
    if head in (_FROM_MODULE, EXECUTE):
        inner_to, inner_value, inner_data, _ = decode(_CALL, body, strict=False)
        return payments_in(place, to_checksum_address(to), inner_to, inner_value, inner_data)
    if head == _MULTI_SEND:
        return [
            payment
            for call in _unpacked(*decode(["bytes"], body))
            for payment in payments_in(place, payer, *call)
        ]
    if head in (_TOKENS, _COINS):
        *token, payees, amounts = decode(["address"] * (head == _TOKENS) + ["address[]", "uint256[]"], body)
        return [
            Payment(place, payer, token[0] if token else payee, amount, tag, "token" if token else "native")
            for payee, amount in zip(payees, amounts, strict=True)
            for tag in tags_in(payee)
        ]
    asset = {b"": "native", _TRANSFER: "token"}.get(head)
    amount = value or int.from_bytes(data[-32:])
    return [Payment(place, payer, to.lower(), amount, tag, asset) for tag in tags_in(to + data.hex())[:1]]


def _unpacked(packed):
    while packed:
        size = int.from_bytes(packed[53:85])
        yield "0x" + packed[1:21].hex(), int.from_bytes(packed[21:53]), packed[85 : 85 + size]
        packed = packed[85 + size :]
