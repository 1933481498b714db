"""A key in this process: given as it is, in an encrypted keystore file, or as a phrase."""

import json
from pathlib import Path

from eth_keys.datatypes import PrivateKey, Signature
from eth_utils.exceptions import ValidationError

from rflow_chain.signers.base import Signer
from rflow_values.errors import BadValue


class LocalSigner(Signer):
    def __init__(self, key: str) -> None:
        try:
            self._key = PrivateKey(bytes.fromhex(key.strip().lower().removeprefix("0x")))
        except (ValueError, ValidationError):
            raise BadValue("it is not a private key: expected 64 hex digits, with or without 0x") from None
        self.address = str(self._key.public_key.to_checksum_address())

    async def sign_payload(self, payload: bytes) -> Signature:
        return self._key.sign_msg(payload)


def open_keystore(path: str, password: str) -> LocalSigner:
    """It takes about a second, so it belongs in a thread."""
    from eth_account import Account

    try:
        return LocalSigner(bytes(Account.decrypt(json.loads(Path(path).read_bytes()), password)).hex())
    except OSError as error:
        raise BadValue(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, NotImplementedError):
        raise BadValue(f"the password is wrong, or {path} is not a version 3 keystore") from None


def seed_of(phrase: str) -> bytes:
    """eth-account's own errors quote the phrase, so none of them is passed on."""
    from eth_account.hdaccount import seed_from_mnemonic

    try:
        return seed_from_mnemonic(" ".join(phrase.lower().split()), "")
    except (ValueError, ValidationError):
        raise BadValue("it is not a BIP-39 phrase: a word is wrong, missing or out of place") from None


def open_mnemonic(phrase: str, path: str) -> LocalSigner:
    """The key at this BIP-32 path."""
    from eth_account.hdaccount import key_from_seed

    return LocalSigner(key_from_seed(seed_of(phrase), path).hex())
