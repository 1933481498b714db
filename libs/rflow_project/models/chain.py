"""Networks, signers and contracts."""

from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from rflow_chain.abi.interface import Interface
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
    Period,
    Some,
    Text,
    accepting,
    whole_number,
)
from rflow_project.variables import VARIABLE
from rflow_values.errors import BadValue


def _http_url(url: str) -> str:
    if not url.strip().lower().startswith(("http://", "https://")) and not VARIABLE.match(url.strip()):
        raise BadValue('expected an http:// or https:// URL, or "${NAME}"')
    return url.strip()


SecretUrl = Annotated[str, AfterValidator(_http_url)]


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
    rpc: Some[SecretUrl]
    """One URL or several, tried in order."""
    confirmations: Depth
    """Blocks on top of the block in question, or safe, or finalized."""
    poll_interval: Period = timedelta(seconds=1)
    gas: Gas = Field(default_factory=Gas)
    max_in_flight: Count = 256
    """How many unmined transactions one signer may have."""
    max_reorg_depth: Count = 256
    """A block this deep counts as final."""
    reorg_grace: Duration = timedelta(minutes=5)
    """How long a log must stay away before on_reorg: rollback acts."""


class Factory(Model):
    contract: Text
    event: Text
    arg: Text
    """The event's argument that holds the new contract's address."""


class Deployment(Model):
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


def _abi(entries: list[Any]) -> list[Any]:
    Interface(entries)
    return entries


class Contract(Model):
    abi: Annotated[Many[Any], AfterValidator(_abi)]
    """The path of an ABI or of a Foundry or Hardhat artifact, or a list of signatures."""
    deployments: dict[Name, Deployment] = Field(default_factory=dict)

    @cached_property
    def interface(self) -> Interface:
        return Interface(self.abi)

    @cached_property
    def abi_entries(self) -> list[tuple[Interface, Any]]:
        """Each entry of the ABI as it is written, beside what it declares."""
        return [(Interface([entry]), entry) for entry in self.abi]

    def is_at(self, address: str) -> bool:
        return any(address in deployment.addresses for deployment in self.deployments.values())
