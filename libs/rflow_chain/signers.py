"""Turning a call into signed bytes."""

from dataclasses import dataclass
from typing import Any, Protocol

from eth_account import Account
from eth_keys.datatypes import PrivateKey
from eth_utils.exceptions import ValidationError

from rflow_chain.fees import Bid
from rflow_chain.hexes import to_hex
from rflow_chain.records import Call
from rflow_values.errors import BadValue


@dataclass(frozen=True, slots=True)
class Unsigned:
    chain_id: int
    nonce: int
    call: Call
    gas_limit: int
    bid: Bid

    def as_fields(self) -> dict[str, Any]:
        price = (
            {"gasPrice": self.bid.max_fee}
            if self.bid.tip is None
            else {"type": 2, "maxFeePerGas": self.bid.max_fee, "maxPriorityFeePerGas": self.bid.tip}
        )
        call = {"to": self.call.to, "value": self.call.value, "data": self.call.data}
        return {"chainId": self.chain_id, "nonce": self.nonce, "gas": self.gas_limit, **call, **price}


@dataclass(frozen=True, slots=True)
class Signed:
    tx_hash: str
    raw: bytes


class Signer(Protocol):
    address: str

    async def sign(self, transaction: Unsigned) -> Signed: ...


class PrivateKeySigner:
    def __init__(self, key: str) -> None:
        try:
            self._key = PrivateKey(bytes.fromhex(key.strip().lower().removeprefix("0x")))
        except (ValueError, ValidationError):
            raise BadValue("it is not a private key: expected 64 hex digits, with or without 0x") from None
        self.address = str(self._key.public_key.to_checksum_address())

    async def sign(self, transaction: Unsigned) -> Signed:
        signed = Account.sign_transaction(transaction.as_fields(), self._key)
        return Signed(to_hex(bytes(signed.hash)), bytes(signed.raw_transaction))
