"""Which logs a trigger or a wait listens to, and how a log looks to a workflow."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rflow_chain.abi.members import Event
from rflow_chain.abi.params import Undecodable
from rflow_chain.hexes import to_hex
from rflow_chain.log_filters import Narrowing, Wanted, merged
from rflow_chain.records import Log
from rflow_project.models.events import EventSource
from rflow_project.models.project import Project
from rflow_values import exact_json


@dataclass(frozen=True)
class FactorySource:
    """The event that announces a factory's children."""

    parent: "LogSource"
    arg: str
    start_block: int

    @cached_property
    def key(self) -> str:
        """The key that its children are stored under. Its form must never change."""
        return exact_json.digest(
            [self.parent.fingerprints, self.parent.event.argument_names.index(self.arg), self.start_block]
        )

    def children_in(self, logs: Iterable[tuple[str, Log]]) -> dict[str, int]:
        """The block that each child was made in, by address, as far as these logs announce any."""
        born: dict[str, int] = {}
        for _, log in logs:
            with suppress(Undecodable):
                if self.parent.hears(log):
                    arguments = self.parent.event.decode(log.topics, log.data)
                    place = self.parent.event.argument_names.index(
                        self.arg
                    )  # layouts may name it differently
                    born.setdefault(list(arguments.values())[place], log.block_number)
        return born

    @classmethod
    def of(cls, project: Project, contract: str, network: str) -> "FactorySource | None":
        """The factory that makes this contract on this network, if one does."""
        deployment = project.deployment(contract, network)
        if (factory := deployment.factory) is None:
            return None
        parent = LogSource.of(
            project, EventSource(contract=factory.contract, name=factory.event, network=network)
        )
        return cls(
            parent,
            factory.arg,
            (parent.start_block or 0) if deployment.start_block is None else deployment.start_block,
        )


@dataclass(frozen=True)
class LogSource:
    """One event of one contract on one network."""

    network: str
    chain_id: int
    # Each with the first block that it counts in. An indexer fills in a factory's.
    addresses: Mapping[str, int]
    event: Event
    start_block: int | None
    factory: FactorySource | None
    narrowing: Narrowing | None = None  # only such logs matter to whoever listens

    @classmethod
    def of(cls, project: Project, source: EventSource) -> "LogSource":
        """The source that these names stand for. They must be bound to their matrix."""
        deployment = project.deployment(source.contract, source.network)
        factory = FactorySource.of(project, source.contract, source.network)
        return cls(
            network=source.network,
            chain_id=project.network(source.network).chain_id,
            addresses=dict.fromkeys(deployment.addresses, 0),
            event=project.contract(source.contract).interface.event(source.name),
            start_block=factory.start_block if factory else deployment.start_block,
            factory=factory,
        )

    @property
    def fingerprints(self) -> list[str]:
        """What it hears, as text. Two sources that share one of these hear the same logs."""
        origins = (
            [f"children of {parent}" for parent in self.factory.parent.fingerprints]
            if self.factory
            else self.addresses
        )
        return sorted(f"{origin}:{self.event.topic}" for origin in origins)

    def hears(self, log: Log) -> bool:
        """Whether the log is one of its own."""
        first = self.addresses.get(log.address)
        return first is not None and first <= log.block_number and self.event.fits(log.topics)

    def narrowed_to(self, alternatives: Sequence[Mapping[str, Sequence[Any]]]) -> "LogSource":
        """The source for a listener that wants only logs whose arguments have the values of one of these."""
        names = set.intersection(*map(set, alternatives)) if alternatives else set()
        required = {name: [value for each in alternatives for value in each[name]] for name in names}
        return replace(self, narrowing=self.event.narrowing(required))

    def describe(self, log: Log, arguments: dict[str, Any] | None) -> dict[str, Any]:
        """The log as a workflow sees it. `arguments` is None for one that does not decode."""
        return {
            "name": self.event.name,
            "args": arguments,
            "address": log.address,
            "network": self.network,
            "block_number": log.block_number,
            "block_hash": log.block_hash,
            "tx_hash": log.tx_hash,
            "tx_index": log.tx_index,
            "log_index": log.log_index,
            # Kept so that a retry can decode it with a corrected ABI.
            **({"topics": list(log.topics), "data": to_hex(log.data)} if arguments is None else {}),
        }


def filters_for(sources: Iterable[LogSource]) -> list[Wanted]:
    """What to ask a node for on behalf of these sources."""
    return merged(
        Wanted(source.addresses.keys(), [source.event.topic], source.narrowing) for source in sources
    )
