"""The keys below one BIP-32 node. Their addresses follow from its public half, so admin needs no private key.

eth-account derives only from a seed, and the libraries for public derivation pin other versions of coincurve.
"""

import hmac
from dataclasses import dataclass
from functools import cached_property

from eth_keys.backends.native.ecdsa import decode_public_key, encode_raw_public_key
from eth_keys.backends.native.jacobian import fast_add
from eth_keys.constants import SECPK1_N
from eth_keys.datatypes import PrivateKey, PublicKey

from rflow_chain.signers.local import LocalSigner, seed_of

HARDENED = 2**31


@dataclass(frozen=True)
class PublicTree:
    public_key: bytes
    chain_code: bytes

    @classmethod
    def parse(cls, text: str) -> "PublicTree":
        raw = bytes.fromhex(text)
        return cls(raw[:64], raw[64:])

    @property
    def text(self) -> str:
        """As it is stored."""
        return (self.public_key + self.chain_code).hex()

    @cached_property
    def _compressed(self) -> bytes:
        return bytes(PublicKey(self.public_key).to_compressed_bytes())

    def offset(self, index: int) -> bytes:
        """What the child's private key is larger by."""
        return hmac.digest(self.chain_code, self._compressed + index.to_bytes(4), "sha512")[:32]

    def address(self, index: int) -> str:
        """The child's address, in lower case."""
        offset = PrivateKey(self.offset(index)).public_key.to_bytes()
        point = fast_add(decode_public_key(offset), decode_public_key(self.public_key))
        return str(PublicKey(encode_raw_public_key(point)).to_address())


class KeyTree:
    def __init__(self, phrase: str, path: str) -> None:
        from eth_account.hdaccount.deterministic import Node, derive_child_key

        root = hmac.digest(b"Bitcoin seed", seed_of(phrase), "sha512")
        key, chain_code = root[:32], root[32:]
        for step in path.split("/")[1:]:
            key, chain_code = derive_child_key(key, chain_code, Node.decode(step))
        self._key = int.from_bytes(key)
        self.public = PublicTree(PrivateKey(key).public_key.to_bytes(), chain_code)

    def signer(self, index: int) -> LocalSigner:
        return LocalSigner(f"{(self._key + int.from_bytes(self.public.offset(index))) % SECPK1_N:064x}")
