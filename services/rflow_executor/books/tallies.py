"""What the journal has in a slice of blocks, and what the slices of a reconciliation add up to."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from rflow_journal import found, ledger_queries, nonces
from rflow_journal.base import Connection
from rflow_journal.found import FoundTransaction
from rflow_journal.ledger_queries import Movement
from rflow_journal.nonces import DecidedNonce
from rflow_journal.statuses import CallState, LineKind

Move = tuple[
    str, str, LineKind, str, int, str | None
]  # a transaction, an account, a kind, a token, how much, with whom


@dataclass(frozen=True)
class Stored:
    """What the journal has in the blocks."""

    lines: list[Movement]
    decided: list[DecidedNonce]
    found: list[FoundTransaction]
    without_run: set[str]  # the hashes of found transactions that have a call which nobody has answered for


async def read_stored(db: Connection, chain_id: int, first: int, last: int) -> Stored:
    strays = await found.in_blocks(db, chain_id, first, last)
    calls = await found.calls_of(db, [tx.id for tx in strays])
    return Stored(
        await ledger_queries.movements(db, chain_id, first, last),
        await nonces.decided_in(db, chain_id, first, last),
        strays,
        {
            tx.tx_hash
            for tx in strays
            if not tx.is_booked or any(call.state == CallState.OPEN for call in calls[tx.id])
        },
    )


@dataclass
class Tally:
    """What the slices of a stretch add up to."""

    # By account and token: the lines, and whatever else has been listed. The balance should change by as much.
    change: Counter[tuple[str, str]] = field(default_factory=Counter)
    nonces: dict[str, set[int]] = field(
        default_factory=lambda: defaultdict(set)
    )  # those that are accounted for
    # Transfers out that are in no transaction of the journal's, by transaction.
    strange: dict[str, list[tuple[Move, int]]] = field(default_factory=lambda: defaultdict(list))
    by_safes: set[str] = field(default_factory=set)  # the transactions in which a Safe acted without us
