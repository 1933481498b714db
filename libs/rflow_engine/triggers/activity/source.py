"""What the two kinds have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

from rflow_chain.activity.records import NO_LOG_INDEX, Heard, Transaction
from rflow_chain.hexes import checksummed
from rflow_chain.records import Log
from rflow_engine.triggers.activity import parties
from rflow_engine.triggers.activity.parties import Ends, Match
from rflow_engine.triggers.firings import Firing
from rflow_engine.triggers.sources import LogSource
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_project.models.activity import ActivityTrigger


class Blocks(Protocol):
    """A page of `rflow_chain.activity.reader`. Admin uses sources too, and imports nothing that calls a chain."""

    @property
    def transactions(self) -> list[Transaction]: ...

    async def coin_moves(self, *, internal: bool) -> list[Heard]: ...

    async def succeeded(self, wanted: Sequence[Transaction] | Sequence[Log]) -> set[str]: ...


class ActivitySource(ABC):
    trigger: ActivityTrigger
    log_sources: Sequence[LogSource] = ()
    needs_blocks = True
    needs_traces = False

    @property
    @abstractmethod
    def origins(self) -> list[tuple[str, set[str] | None]]:
        """The kinds of identity that it claims: each one's topic, with its addresses in lower case or None for any."""

    @property
    def fingerprints(self) -> list[str]:
        """What it may hear, in the form that an event trigger has."""
        return [
            f"{checksummed(address) if address else 'any'}:{topic}"
            for topic, addresses in self.origins
            for address in sorted(addresses or {""})
        ]

    @abstractmethod
    async def heard(
        self, database: Database, logs: Sequence[Heard], blocks: Blocks
    ) -> list[tuple[Log, Firing]]:
        """Its firings among the logs and the blocks of one page."""

    @abstractmethod
    def ends_of(self, log: Log) -> Ends | None:
        """Whom the log is from and to, or None if the trigger passes it over whoever those are."""

    @abstractmethod
    def firing(self, identity: str, log: Log, match: Match) -> Firing | None: ...

    async def heard_again(self, db: Connection, identity: str, log: Log) -> Firing | None:
        """The firing of a log that a reorg has brought back, perhaps with other values."""
        ends = self.ends_of(log)
        match = (await parties.matches(db, self.trigger, [ends])).get(ends) if ends else None
        return self.firing(identity, log, match) if match else None

    def _firing(self, identity: str, log: Log, match: Match, own: dict[str, Any]) -> Firing:
        sender, to = self.ends_of(log) or ("", "")
        trigger = {
            "from": checksummed(sender),
            "to": checksummed(to) if to else None,
            **own,
            "address_key": match.key,
            "network": self.trigger.network,
            "block_number": log.block_number,
            "block_hash": log.block_hash,
            "tx_hash": log.tx_hash,
            "tx_index": log.tx_index,
            "log_index": None if log.log_index == NO_LOG_INDEX else log.log_index,
        }
        return Firing(identity, trigger, held_for=match.hold)
