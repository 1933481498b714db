"""Finding lineages by what a person has at hand: an address, a hash or the end of an id."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    LargeBinary,
    Text,
    cast,
    exists,
    func,
    literal,
    literal_column,
    select,
    text,
    union_all,
)

from rflow_journal import listings, runs, tallies
from rflow_journal.base import Connection, among
from rflow_journal.runs import IS_UNFINISHED
from rflow_journal.statuses import RunStatus, SendEffect, SendStatus
from rflow_journal.tables.approvals import ApprovalTable
from rflow_journal.tables.ledger import LineTable
from rflow_journal.tables.runs import SHORT_ID, RunTable
from rflow_journal.tables.sends import SendTable

MOST_READ = 5000  # triggers of each workflow and status. No index knows what they hold
_MOST_APPROVALS_READ = 500
_NEWEST_SENDS = 5000


async def by_short_id(db: Connection, short_id: str) -> list[UUID]:
    query = select(RunTable.lineage_id).where(literal_column(SHORT_ID) == short_id)
    both = union_all(query.where(RunTable.settled_at.is_not(None)), query.where(IS_UNFINISHED))
    return list(await db.scalars(both))


async def by_id(db: Connection, given: UUID) -> list[UUID]:
    """The lineage of the run, the approval or the send with this id."""
    tables = (RunTable, ApprovalTable, SendTable)
    return list(
        await db.scalars(union_all(*(select(each.lineage_id).where(each.id == given) for each in tables)))
    )


async def by_hash(db: Connection, tx_hash: str, limit: int) -> list[UUID]:
    query = select(RunTable.lineage_id).where(await listings.involves(db, tx_hash))
    return list(await db.scalars(query.order_by(RunTable.seq + 0).limit(limit)))


async def proposals_posted_as(db: Connection, safe_tx_hash: str) -> list[UUID]:
    query = select(SendTable.id).where(
        text("is_carrier AND carriage = 'proposal'"), SendTable.posted == safe_tx_hash
    )
    return list(await db.scalars(query))


async def paying(db: Connection, address: str, limit: int) -> list[UUID]:
    """The lineages of the newest sends to an address."""
    # To sort all the sends to a busy address takes long, and the newest of all sends have enough of them.
    newest = select(SendTable.lineage_id, SendTable.seq, SendTable.recipient, SendTable.is_carrier)
    part = newest.order_by(SendTable.seq.desc()).limit(_NEWEST_SENDS).subquery()
    recent = select(part.c.lineage_id).where(part.c.recipient == address, ~part.c.is_carrier)
    recent = recent.group_by(part.c.lineage_id).order_by(func.max(part.c.seq).desc())
    if len(found := list(await db.scalars(recent.limit(limit)))) == limit:
        return found
    # Without the sum, the planner may walk all sends from the newest back, hoping to meet the address soon.
    query = select(SendTable.lineage_id).where(SendTable.recipient == address, ~SendTable.is_carrier)
    query = query.group_by(SendTable.lineage_id).order_by(func.max(SendTable.seq + 0).desc())
    return list(await db.scalars(query.limit(limit)))


async def of_deposits(db: Connection, address: str, limit: int) -> list[UUID]:
    """The lineages that the newest deposits to or from an address have started."""
    heard: dict[str, list[str]] = {}
    for party in (LineTable.account, LineTable.counterparty):
        query = select(LineTable.heard_by, LineTable.heard_as).where(
            party == address, LineTable.heard_as.is_not(None)
        )
        for workflow, identity in await db.execute(query.order_by(LineTable.time.desc()).limit(limit)):
            if workflow and identity:
                heard.setdefault(workflow, []).append(identity)
    return [run_id for name, own in heard.items() for _, run_id in await runs.claimed(db, name, own)]


async def unpaid_that_name(db: Connection, address: str, limit: int) -> tuple[list[UUID], bool]:
    """The uncompleted lineages that name the address in a trigger or an approval, and whether all were read."""
    digits = address[2:].lower()

    def names_it(column: ColumnElement[Any]) -> ColumnElement[bool]:
        return func.strpos(func.lower(cast(column, Text).collate("C")), digits) > 0

    counts = await tallies.by_workflow(db)
    groups = [
        (name, status) for name, own in counts.items() for status in own if status != RunStatus.COMPLETED
    ]
    found: list[UUID] = []
    for name, status in groups:
        newest = select(RunTable.lineage_id, RunTable.trigger).where(
            RunTable.status == status, RunTable.workflow_name.between(name, name)
        )
        part = newest.order_by(RunTable.workflow_name.desc(), RunTable.seq.desc()).limit(MOST_READ).subquery()
        found += await db.scalars(select(part.c.lineage_id).where(names_it(part.c.trigger)).limit(limit))
    asked = select(ApprovalTable.lineage_id, ApprovalTable.call).join(RunTable)
    asked = asked.where(among(RunTable.status, {status for _, status in groups}))
    part = asked.order_by(ApprovalTable.seq.desc()).limit(_MOST_APPROVALS_READ).subquery()
    found += await db.scalars(select(part.c.lineage_id).where(names_it(part.c.call)).limit(limit))
    return found, all(counts[name][status] <= MOST_READ for name, status in groups)


async def sends_in(
    db: Connection, lineage_ids: Collection[UUID], address_or_hash: str, each: int
) -> list[UUID]:
    """The newest few sends of each lineage that pay or sweep this address, or are in this transaction."""
    is_it = (SendTable.recipient == address_or_hash) | (SendTable.tx_hash == address_or_hash)
    is_it = (is_it & ~SendTable.is_top_up) | (
        (SendTable.sender == address_or_hash) & SendTable.key_set.is_not(None)
    )
    place = func.row_number().over(partition_by=SendTable.lineage_id, order_by=SendTable.seq.desc())
    found = (
        select(SendTable.id, place.label("place"))
        .where(among(SendTable.lineage_id, lineage_ids), is_it)
        .subquery()
    )
    return list(await db.scalars(select(found.c.id).where(found.c.place <= each)))


async def paid_before(
    db: Connection, addresses: Collection[str], lineage_id: UUID, selectors: Collection[bytes]
) -> set[str]:
    """Those of the addresses that another lineage has paid something, by a call that begins with one of these."""
    given = func.unnest(literal(list(addresses), ARRAY(Text))).table_valued("address").render_derived()
    earlier = select(SendTable.id).where(
        SendTable.recipient == given.c.address,
        SendTable.lineage_id != lineage_id,
        SendTable.status == SendStatus.CONFIRMED,
        func.substring(SendTable.data, 1, 4, type_=LargeBinary).in_(selectors),
        func.greatest(SendTable.value, SendTable.amount) > 0,
        SendTable.effect.is_distinct_from(SendEffect.NO_EFFECT),
    )
    # With the offset it stays one look into the index for each, and never becomes a join with all sends.
    return set(await db.scalars(select(given.c.address).where(exists(earlier.offset(0)))))
