"""Signers: a key and where it is, a pool of keys, a Safe, or a key for each customer."""

import re
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from rflow_chain.hexes import is_hex, to_hex
from rflow_project.models.base import (
    Address,
    Amount,
    Many,
    Model,
    SecretName,
    Some,
    Text,
    accepting,
    whole_number,
)
from rflow_project.models.chain import SecretUrl
from rflow_project.models.policy import Policy
from rflow_values.errors import BadValue, shown

_HARDENED = 2**31


class Keystore(Model):
    path: Text
    """A version 3 keystore, as geth and Foundry write."""
    password: SecretName
    """A variable that holds it."""


class AwsKms(Model):
    key_id: Text
    """Of an ECC_SECG_P256K1 key."""
    region: Text | None = None
    """By default, boto3's."""
    endpoint_url: Text | None = None
    """By default, boto3's."""


class RemoteKey(Model):
    url: SecretUrl
    """The server's address."""
    address: Address | None = None
    """Needed when the server has several keys."""


def _path(value: Any) -> str:
    path = re.sub("[hH\u2019]", "'", value.strip()) if isinstance(value, str) else ""
    if (
        not re.fullmatch(r"m(/\d{1,10}'?){1,20}", path)
        or max(map(int, re.findall(r"\d+", path))) >= _HARDENED
    ):
        raise BadValue(f"expected a path such as m/44'/60'/0'/0/0, but got {shown(value)}")
    return path


class Mnemonic(Model):
    phrase: SecretName
    """A variable that holds a BIP-39 phrase."""
    path: Annotated[str, PlainValidator(_path), accepting("string")] | None = None
    """A whole derivation path, in place of `index`."""
    index: Annotated[int, PlainValidator(whole_number(0, _HARDENED - 1)), accepting("integer", "string")] = 0
    """The account's place on the path that wallets use, m/44'/60'/0'/0/index."""

    @property
    def whole_path(self) -> str:
        return self.path or f"m/44'/60'/0'/0/{self.index}"

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if self.path and "index" in self.model_fields_set:
            raise BadValue("path replaces index. Keep one of the two.")
        return self


class Hd(Model):
    phrase: SecretName
    """A variable that holds a BIP-39 phrase. Only executors need it."""
    path: Annotated[str, PlainValidator(_path), accepting("string")] = "m/44'/60'/0'/0"
    """The addresses are the children of this path, counted from 0."""


def _role_key(value: Any) -> str:
    if is_hex(value) and len(value) == 66:
        return str(value).lower()
    if not isinstance(value, str) or is_hex(value) or not 0 < len(value.encode()) < 32:
        raise BadValue(
            f"expected a role's name of up to 31 bytes, or 0x and 64 hex digits, but got {shown(value)}"
        )
    return to_hex(value.encode().ljust(32, b"\0"))


class Roles(Model):
    address: Address
    """Of a Zodiac Roles modifier, version 2."""
    key: Annotated[str, PlainValidator(_role_key), accepting("string")]
    """The role's name, or its 32 bytes."""


class Safe(Model):
    address: Address
    """The Safe's, on every network."""
    module: Text | None = None
    """The signer that the Safe has enabled as a module, or that has the role."""
    roles: Roles | None = None
    proposer: Text | None = None
    """The signer that proposes and executes. It is an owner, or an owner's delegate."""
    service: SecretUrl | None = None
    """The Safe Transaction Service of the Safe's network."""
    api_key: SecretName | None = None
    """Sent to the service as a bearer token."""
    notify: Many[Text] | None = None
    """The channels that hear of proposals. By default, those of config.monitoring."""
    multi_send: Address | None = None
    """Where MultiSendCallOnly is, on a chain that does not have it at a usual address."""

    @property
    def key(self) -> str:
        """The signer that acts for it."""
        return self.module or self.proposer or ""

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        way = self.one_of("module", "proposer", what="way to act for the Safe")
        others = ("service", "api_key", "notify") if way == "module" else ("roles",)
        if stray := [name for name in others if getattr(self, name) is not None]:
            raise BadValue(f"{stray[0]} does not go with {way}. Remove it.")
        if way == "proposer" and self.service is None:
            raise BadValue("proposer needs a service, where the owners find its proposals. Add it.")
        return self


KeySource = str | Keystore | AwsKms | RemoteKey | Mnemonic
_SOURCES = ("private_key", "keystore", "aws_kms", "web3signer", "mnemonic", "pool", "safe", "hd")


class Signer(Model):
    private_key: SecretName | None = None
    """A variable that holds 64 hex digits."""
    keystore: Keystore | None = None
    aws_kms: AwsKms | None = None
    web3signer: RemoteKey | None = None
    mnemonic: Mnemonic | None = None
    pool: Some[Text] | None = None
    """Other signers, each with a key, that share its payments."""
    safe: Safe | None = None
    hd: Hd | None = None
    """The keys of an address set's derived addresses. It can only sweep."""
    min_balance: Amount | None = None
    """A balance below this opens an incident."""
    policy: Policy | None = None

    @cached_property
    def kind(self) -> str:
        return self.one_of(*_SOURCES, what="key")

    @property
    def source(self) -> KeySource | None:
        """Where its key is. A pool, a Safe and an `hd` signer have no one key of their own."""
        found: KeySource | None = None if self.keys or self.hd else getattr(self, self.kind)
        return found

    @property
    def keys(self) -> list[str]:
        """The signers that act for a pool or a Safe."""
        return [self.safe.key] if self.safe else self.pool or []

    @property
    def noun(self) -> str:
        return "an hd signer" if self.hd else f"a {self.kind}"

    @property
    def why_no_address(self) -> str | None:
        if self.pool:
            return "a pool has no address of its own. Name one of its members"
        return (
            "an hd signer has an address for each customer, and only `sweep` can use it" if self.hd else None
        )

    @property
    def identity(self) -> object:
        """What must stay the same while it has a send in flight."""
        return (self.safe.address, self.safe.module is None) if self.safe else self.hd or self.source

    @property
    def needs_newer_replicas(self) -> str | None:
        """A key of it that the first release does not know, if any."""
        if self.policy and "allow_sign" in self.policy.model_fields_set:
            return "allow_sign"
        return min(self.model_fields_set & {"hd", "mnemonic", "pool", "safe"}, default=None)

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.kind == "pool" and self.min_balance is not None:
            raise BadValue("a pool has no balance of its own. Give min_balance to its members.")
        if self.kind == "hd" and self.min_balance is not None:
            raise BadValue("an hd signer has no balance of its own. Remove min_balance.")
        return self
