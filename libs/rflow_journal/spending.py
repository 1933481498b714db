"""What counts against budgets and cooldowns: each send that was in flight during the window, and is not void."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from rflow_journal import locks
from rflow_journal.base import Connection, among
from rflow_journal.locks import Gate
from rflow_journal.statuses import SendEffect, SendStatus
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable


class Group(NamedTuple):
    """A pool or a derived set, whose addresses share a budget."""

    name: str
    is_set: bool


def _counts_since(moment: datetime) -> ColumnElement[bool]:
    """The condition for a send to count in a window: while it is in flight, and for all of it once it is decided."""
    is_recent = (SendTable.nonce_taken_at > moment) | (SendTable.decided_at > moment)
    may_have_paid = (SendTable.status == SendStatus.CONFIRMED) & SendTable.effect.is_distinct_from(
        SendEffect.NO_EFFECT
    )
    return (is_recent & (~SendTable.final | may_have_paid)) | (
        ~SendTable.final & (SendTable.status == SendStatus.PENDING)
    )


async def spent(
    db: Connection,
    chain_id: int,
    payers: Collection[str],
    group: Group | None,
    tokens: Collection[str] | None,
    since: datetime,
) -> int:
    """How much these addresses have spent of the tokens at those, or of native coin for None.

    What other addresses have spent as members of the group counts too.
    """
    query = (
        select(func.sum(SendTable.value))
        if tokens is None
        else select(func.sum(SendTable.amount)).where(among(SendTable.to, tokens))
    ).where(SendTable.chain_id == chain_id, ~SendTable.is_carrier, _counts_since(since))
    # Apart, so that each can use an index.
    parts = [among(SendTable.sender, payers) & SendTable.payer.is_(None), among(SendTable.payer, payers)]
    if group:
        is_pooled = (SendTable.signer == group.name) & SendTable.pool.is_not(None)
        is_its = SendTable.key_set == group.name if group.is_set else is_pooled
        parts.append(is_its & ~among(SendTable.sender, payers))
    return sum([int(await db.scalar(query.where(part)) or 0) for part in parts])


async def lock_budgets(db: Connection) -> None:
    """Waits for whoever is spending from a budget, and keeps others from it. No one account's lock covers a pool's."""
    await locks.close_gate(db, Gate.BUDGETS)


async def is_cooling(db: Connection, workflow: str, key: str, since: datetime) -> bool:
    query = (
        select(SendTable.id)
        .join(RunTable)
        .where(SendTable.cooldown_key == key, RunTable.workflow_name == workflow, _counts_since(since))
    )
    return await db.scalar(query.limit(1)) is not None


async def cooling_steps(db: Connection, workflow: str, since: datetime) -> set[str]:
    """The keys of the workflow's steps that have a cooldown, and a send that counts against it."""
    query = select(SendTable.step_key).join(RunTable).distinct()
    cooling = (SendTable.cooldown_key.is_not(None), RunTable.workflow_name == workflow, _counts_since(since))
    return set(await db.scalars(query.where(*cooling)))
