"""Networks, signers and contracts."""

import re
from dataclasses import fields, replace
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from rflow_chain.abi.interface import Interface
from rflow_chain.known_chains import KNOWN_CHAINS, ChainFacts
from rflow_project.models.base import (
    Address,
    Amount,
    Count,
    Depth,
    Duration,
    Height,
    Many,
    Model,
    Name,
    OrScalar,
    Period,
    Some,
    Text,
    accepting,
    shorthand,
    whole_number,
)
from rflow_project.variables import VARIABLE
from rflow_values.errors import BadValue

NATIVE = "native"  # in place of a token's name, the chain's own coin


def _http_url(url: str) -> str:
    if not url.strip().lower().startswith(("http://", "https://")) and not VARIABLE.match(url.strip()):
        raise BadValue('expected an http:// or https:// URL, or "${NAME}"')
    return url.strip()


_GasAmount = Annotated[int, PlainValidator(whole_number(21_000, 2**40)), accepting("integer", "string")]
SecretUrl = Annotated[str, AfterValidator(_http_url)]


def _rpc_url(url: str) -> str:
    if not url.strip().lower().startswith(("http://", "https://", "ws://", "wss://")) and not VARIABLE.match(
        url.strip()
    ):
        raise BadValue('expected an http://, https://, ws:// or wss:// URL, or "${NAME}"')
    return url.strip()


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise BadValue("a header's name has only letters, digits and dashes")
    return name


class RpcEntry(Model):
    url: Annotated[str, AfterValidator(_rpc_url)]
    """An http(s):// or ws(s):// URL."""
    rate_limit: Count | None = None
    """Calls a second, for all services together. Without it, the limit is learned from refusals."""
    max_batch: Count | None = None
    """The most calls in one request. Without it, that is learned too."""
    headers: dict[Annotated[str, AfterValidator(_header_name)], Text] = Field(default_factory=dict)
    """Sent with each request, for a provider that takes its key there."""


class Gas(Model):
    max_fee: Amount | None = None
    """The most to pay per unit of gas."""
    min_tip: Amount = 0
    """The least priority fee to offer."""
    bump_after: Period = timedelta(seconds=30)
    """How long a transaction may stay unmined before it is repriced."""

    @model_validator(mode="after")
    def _tip_fits(self) -> Self:
        if self.max_fee is not None and self.min_tip > self.max_fee:
            raise BadValue("min_tip is above max_fee. Lower it, or raise max_fee.")
        return self

    def under(self, own: "Gas | None") -> "Gas":
        """With whatever a send sets for itself."""
        return (
            self.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})
            if own
            else self
        )


class Network(Model):
    chain_id: Annotated[int, PlainValidator(whole_number(1, 2**62)), accepting("integer", "string")]
    """Checked against every endpoint."""
    rpc: Some[Annotated[RpcEntry, shorthand("url"), OrScalar]]
    """One URL or several, tried in order."""
    confirmations: Depth
    """Blocks on top of the block in question, or safe, or finalized."""
    poll_interval: Period = timedelta(seconds=1)
    """Without it, the indexer follows the chain's block time where that is regular."""
    gas: Gas = Field(default_factory=Gas)
    max_in_flight: Count = 256
    """How many unmined transactions one signer may have."""
    max_reorg_depth: Count = 256
    """A block this deep counts as final."""
    reorg_grace: Duration = timedelta(minutes=5)
    """How long a log must stay away before on_reorg: rollback acts."""
    max_tx_gas: _GasAmount | None = None
    """The most gas that the chain lets one transaction have."""
    max_tx_fee: Amount | None = None
    """The most that its nodes let one transaction pay."""
    reserve: Amount | None = None
    """What a send of native coin must leave the signer with."""
    has_safe: bool | None = None
    """Whether its nodes have a safe block."""
    coin_token: Address | None = None
    """The contract under which the chain logs moves of native coin as a token's."""
    symbol: Text | None = None
    """Of its coin, for the ledger. No node says it."""
    explorer: SecretUrl | None = None
    """The block explorer that the console links to."""

    @cached_property
    def facts(self) -> ChainFacts:
        """What is known of the chain, with whatever the file says of it."""
        given = {each.name: getattr(self, each.name) for each in fields(ChainFacts)}
        known = KNOWN_CHAINS.get(self.chain_id, ChainFacts())
        return replace(known, **{name: value for name, value in given.items() if value is not None})

    @property
    def needs_newer_replicas(self) -> str | None:
        """A key of it that the first release does not know, if any."""
        keys = [each.name for each in fields(ChainFacts) if each.name in self.model_fields_set]
        keys += self.model_fields_set & {"symbol"}
        keys += [key for entry in self.rpc for key in entry.model_fields_set - {"url"}]
        keys += ["wss://" for entry in self.rpc if entry.url.lower().startswith("ws")]
        return min(keys, default=None)


class Factory(Model):
    contract: Text
    """The contract that makes the children."""
    event: Text
    """Its event that announces each child."""
    arg: Text
    """The event's argument that holds the new contract's address."""


class _Token(Model):
    decimals: Annotated[int, PlainValidator(whole_number(0, 77)), accepting("integer", "string")] | None = (
        None
    )
    """For the ledger, in place of what the token says."""
    symbol: Text | None = None
    """For the ledger, in place of what the token says."""


class Deployment(_Token):
    address: Some[Address] | None = None
    """One, or a list."""
    factory: Factory | None = None
    """In place of address: every contract that this event announces."""
    start_block: Height | None = None
    """The block that the contract was deployed in."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.one_of("address", "factory", what="address")
        return self

    @property
    def addresses(self) -> list[str]:
        """Those that the file lists."""
        return self.address or []


class Contract(_Token):
    abi: Many[Any]
    """The path of an ABI, an artifact or an explorer's reply, or a list of such paths and of signatures."""
    deployments: dict[Name, Deployment] = Field(default_factory=dict)
    """Where it is, by network."""

    @cached_property
    def interface(self) -> Interface:
        return Interface(self.abi)

    @property
    def needs_newer_replicas(self) -> str | None:
        """What it has that the first release cannot read."""
        for each in (self, *self.deployments.values()):
            if keys := each.model_fields_set & _Token.model_fields.keys():
                return min(keys)
        if self.interface.unreadable:
            return "an ABI entry that cannot be read"
        newer = re.compile(r"[{@.]|\b(constant|internal)\b")
        return next((entry for entry in self.abi if isinstance(entry, str) and newer.search(entry)), None)

    def is_at(self, address: str) -> bool:
        return any(address in deployment.addresses for deployment in self.deployments.values())
