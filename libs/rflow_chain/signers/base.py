"""Transactions as bytes. A signer only has to sign a payload."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import rlp
from eth_keys.constants import SECPK1_N
from eth_keys.datatypes import Signature
from eth_keys.exceptions import BadSignature
from eth_utils.crypto import keccak

from rflow_chain.fees import Bid
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.records import Call
from rflow_values.errors import RflowError


class SignerUnavailable(RflowError):
    pass


@dataclass(frozen=True, slots=True)
class Signed:
    tx_hash: str
    raw: bytes


@dataclass(frozen=True, slots=True)
class Unsigned:
    chain_id: int
    nonce: int
    call: Call
    gas_limit: int
    bid: Bid

    def encode(self, signature: Signature | None = None) -> bytes:
        """The transaction's bytes, or without a signature the payload to sign. A legacy bid gives EIP-155.

        eth-account makes the same bytes, as a test holds. It is not used because it takes three times as long to
        sign, in a loop that is bound by its CPU, and because it offers only the payload's hash, where Web3Signer
        needs the payload.
        """
        call: list[Any] = [self.gas_limit, to_bytes(self.call.to), self.call.value, self.call.data]
        if self.bid.tip is not None:
            fields: list[Any] = [self.chain_id, self.nonce, self.bid.tip, self.bid.max_fee, *call, []]
            return b"\x02" + bytes(rlp.encode([*fields, *(signature.vrs if signature else ())]))
        v, r, s = (
            (signature.v + 35 + 2 * self.chain_id, signature.r, signature.s)
            if signature
            else (self.chain_id, 0, 0)
        )
        return bytes(rlp.encode([self.nonce, self.bid.max_fee, *call, v, r, s]))


class Signer(ABC):
    address: str

    @abstractmethod
    async def sign_payload(self, payload: bytes) -> Signature: ...

    async def sign(self, transaction: Unsigned) -> Signed:
        raw = transaction.encode(await self.sign_payload(transaction.encode()))
        return Signed(to_hex(keccak(raw)), raw)

    async def sign_for_contracts(self, payload: bytes) -> bytes:
        """The signature as `ecrecover` and wallets have it: r, s, and a v of 27 or 28."""
        signature = await self.sign_payload(payload)
        return bytes(signature.to_bytes()[:64]) + bytes([27 + signature.v])

    def complete(self, payload: bytes, r: int, s: int) -> Signature:
        """A signature from elsewhere, with s lowered as EIP-2 demands and the v that gives our address."""
        for v in (0, 1):
            with suppress(BadSignature, ValueError):
                signature = Signature(vrs=(v, r, min(s, SECPK1_N - s)))
                if signature.recover_public_key_from_msg(payload).to_checksum_address() == self.address:
                    return signature
        raise SignerUnavailable(f"the signer of {self.address} gave a signature that is not of that address")
