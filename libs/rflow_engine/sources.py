"""Which logs a trigger or a wait listens to, and how a log looks to a workflow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rflow_chain.abi.members import Event
from rflow_chain.hexes import to_hex
from rflow_chain.records import Log
from rflow_project.models.project import Project
from rflow_project.models.triggers import EventSource
from rflow_values import exact_json


@dataclass(frozen=True)
class LogSource:
    network: str
    chain_id: int
    addresses: frozenset[str]
    event: Event
    start_block: int | None

    @classmethod
    def of(cls, project: Project, source: EventSource) -> "LogSource":
        deployment = project.deployment(source.contract, source.network)
        return cls(
            network=source.network,
            chain_id=project.network(source.network).chain_id,
            addresses=frozenset([deployment.address]),
            event=project.contract(source.contract).interface.event(source.name),
            start_block=deployment.start_block,
        )

    @property
    def fingerprints(self) -> list[str]:
        """Two sources that share one of these hear the same logs."""
        return sorted(f"{address}:{self.event.topic}" for address in self.addresses)

    def shape(self, fields: Iterable[str]) -> str:
        """The same for all waits that decode the same logs the same way, and match on the same arguments."""
        layout = [(param.name, param.canonical, param.indexed) for param in self.event.inputs]
        return exact_json.digest([self.network, self.fingerprints, layout, sorted(fields)])

    def hears(self, log: Log) -> bool:
        return log.address in self.addresses and self.event.fits(log.topics)

    def describe(self, log: Log, arguments: dict[str, Any] | None) -> dict[str, Any]:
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


def match_digest(arguments: dict[str, Any], fields: Iterable[str]) -> str:
    """What a log finds its waits by."""
    return exact_json.digest({name: arguments[name] for name in fields})
