"""Sends that are not final, across accounts: what services, `apply` and a freeze ask of them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, func, or_, select, text, update
from sqlalchemy.dialects.postgresql import distinct_on

from rflow_journal.base import Connection, among, rows, select_record
from rflow_journal.sends import DERIVED, IS_OPEN, MAY_GO, Send
from rflow_journal.statuses import CancelReason, Carriage, SendEffect, SendStatus
from rflow_journal.tables.accounts import AccountTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.workflows import WorkflowTable


@dataclass(frozen=True, slots=True)
class SendsInFlight:
    signer: str
    chain_id: int
    sender: str
    is_carrier: bool
    count: int
    since: datetime | None  # when the oldest took its nonce. Proposals are left out: they wait for people


async def accounts_with_any(db: Connection) -> list[tuple[int, str]]:
    """The chain and address of each signer that has a send which is not final. A derived set counts as one."""
    # One index probe an account, however long the backlog is.
    query = text("""
        WITH RECURSIVE account AS (
            (
                SELECT chain_id, sender FROM rflow.sends WHERE NOT final AND key_set IS NULL
                ORDER BY chain_id, sender LIMIT 1
            )
            UNION ALL
            SELECT next.* FROM account, LATERAL (
                SELECT chain_id, sender FROM rflow.sends
                WHERE NOT final AND key_set IS NULL AND (chain_id, sender) > (account.chain_id, account.sender)
                ORDER BY chain_id, sender LIMIT 1
            ) AS next
        )
        SELECT * FROM account
        UNION ALL
        SELECT DISTINCT chain_id, CAST(:derived AS text) || key_set FROM rflow.sends
        WHERE NOT final AND key_set IS NOT NULL
    """)
    return [(chain_id, sender) for chain_id, sender in await db.execute(query, {"derived": DERIVED})]


_GROUP = (SendTable.signer, SendTable.chain_id, SendTable.sender, SendTable.is_carrier)
_SINCE = func.min(SendTable.nonce_taken_at).filter(SendTable.carriage.is_distinct_from(Carriage.PROPOSAL))
_IN_FLIGHT = (
    select(*_GROUP, func.count().label("count"), _SINCE.label("since"))
    .where(IS_OPEN, SendTable.status == SendStatus.PENDING)
    .group_by(*_GROUP)
)


async def in_flight(db: Connection) -> list[SendsInFlight]:
    """How many sends each signer has in flight on each chain."""
    return await rows(db, SendsInFlight, _IN_FLIGHT)


async def chains_with_unfinal_failures(db: Connection) -> list[int]:
    query = select(SendTable.chain_id).where(
        IS_OPEN,
        SendTable.status.in_([SendStatus.REVERTED, SendStatus.REPLACED])
        | (SendTable.effect == SendEffect.NO_EFFECT),
    )
    return list(await db.scalars(query.distinct()))


_LOWEST_UNMINED = (
    select_record(Send, SendTable)
    .join(
        AccountTable,
        (AccountTable.chain_id == SendTable.chain_id)
        & (AccountTable.address == SendTable.sender)
        & (AccountTable.lowest_unmined == SendTable.nonce),
    )
    .where(SendTable.status == SendStatus.PENDING)
)


async def lowest_unmined(db: Connection) -> Sequence[Send]:
    """For each account, the send that holds up those behind it."""
    return await rows(db, Send, _LOWEST_UNMINED)


_OLDEST_PARKED = (
    select_record(Send, SendTable)
    .join(RunTable)
    .join(WorkflowTable)
    .where(IS_OPEN, SendTable.status == SendStatus.QUEUED, SendTable.waiting_for.is_not(None), MAY_GO)
    .ext(distinct_on(SendTable.chain_id, SendTable.sender))
    .order_by(SendTable.chain_id, SendTable.sender, SendTable.seq)
)


async def oldest_parked(db: Connection) -> Sequence[Send]:
    """For each account, the oldest send that was tried and cannot take a nonce yet."""
    return await rows(db, Send, _OLDEST_PARKED)


def _uncancelled(signers: Collection[str], addresses: Collection[str]) -> ColumnElement[bool]:
    is_theirs = or_(
        among(SendTable.signer, signers),
        among(SendTable.sender, addresses),
        among(SendTable.payer, addresses),
    )
    return (
        ~SendTable.final & (SendTable.status == SendStatus.PENDING) & is_theirs & SendTable.cancel.is_(None)
    )


async def count_uncancelled(
    db: Connection, signers: Collection[str], addresses: Collection[str]
) -> Counter[Carriage | None]:
    """How many payments of these signers, or of their addresses under any name, are in flight and not being raced."""
    query = select(SendTable.carriage, func.count()).where(
        _uncancelled(signers, addresses), ~SendTable.is_carrier
    )
    return Counter(dict((await db.execute(query.group_by(SendTable.carriage))).all()))


async def cancel_pending(db: Connection, signers: Collection[str], addresses: Collection[str]) -> int:
    """How many payments it has had raced. Their carriers follow them."""
    statement = update(SendTable).where(_uncancelled(signers, addresses), ~SendTable.is_carrier)
    return (await db.execute(statement.values(cancel=CancelReason.OPERATOR))).rowcount


_PROPOSALS = (
    select_record(Send, SendTable)
    .where(
        IS_OPEN,
        SendTable.status == SendStatus.PENDING,
        SendTable.is_carrier,
        SendTable.carriage == Carriage.PROPOSAL,
    )
    .order_by(SendTable.seq)
)


async def proposals(db: Connection) -> Sequence[Send]:
    """The proposals that the chain has yet to decide, oldest first."""
    return await rows(db, Send, _PROPOSALS)
