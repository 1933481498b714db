"""What has been added to each counter.

An addition keeps the sum of those before it, so a window's total takes one lookup and the additions that were given
back. Giving back only marks an addition, and takes no lock on its counter.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import func, insert, select, update
from sqlalchemy.dialects.postgresql import distinct_on

from rflow_journal.base import Connection, among, among_given, row, rows, select_record
from rflow_journal.stored_values import StoredValue
from rflow_journal.tables.memory import AdditionTable, StoredValueTable


@dataclass(frozen=True, slots=True)
class NewAddition:
    lineage_id: UUID | None  # None for an operator's
    step_key: str | None
    amount: int
    per: timedelta | None
    most: int | None  # the `max` that it had to fit under


@dataclass(frozen=True, slots=True)
class Addition(NewAddition):
    id: int
    counter_id: int
    given_back: bool


async def total(db: Connection, counter: StoredValue, per: timedelta | None, moment: datetime) -> int:
    """What counts in the window that ends at this moment."""
    own = (AdditionTable.counter_id == counter.id, AdditionTable.generation == counter.generation)
    oldest = select(AdditionTable.id, AdditionTable.added_before).where(*own)
    if per is not None:
        oldest = oldest.where(AdditionTable.added_at > moment - per)
    first = (await db.execute(oldest.order_by(AdditionTable.added_at, AdditionTable.id).limit(1))).first()
    if first is None:
        return 0
    returned = select(func.sum(AdditionTable.amount)).where(
        *own, AdditionTable.given_back, AdditionTable.id >= first.id
    )
    return int(counter.added - first.added_before - int(await db.scalar(returned) or 0))


async def add(db: Connection, counter: StoredValue, new: NewAddition, *, starts_afresh: bool = False) -> None:
    """Adds to a locked counter. With `starts_afresh`, nothing that was added before counts any more."""
    generation = counter.generation + starts_afresh
    await db.execute(
        insert(AdditionTable).values(
            counter_id=counter.id,
            generation=generation,
            lineage_id=new.lineage_id,
            step_key=new.step_key,
            amount=new.amount,
            per=new.per,
            most=new.most,
            added_before=counter.added,
            added_at=counter.changed_at,
        )
    )
    changes = {"added": counter.added + new.amount, "per": new.per, "generation": generation}
    await db.execute(update(StoredValueTable).filter_by(id=counter.id).values(changes))


async def standing(db: Connection, lineage_id: UUID, step_key: str) -> Addition | None:
    query = select_record(Addition, AdditionTable).filter_by(lineage_id=lineage_id, step_key=step_key)
    return await row(
        db, Addition, query.where(~AdditionTable.given_back).order_by(AdditionTable.id.desc()).limit(1)
    )


_COUNTING = (
    select(AdditionTable.lineage_id)
    .where(among_given(AdditionTable.lineage_id, "ids"), ~AdditionTable.given_back)
    .distinct()
)


async def lineages_that_count(db: Connection, lineage_ids: Collection[UUID]) -> set[UUID]:
    """Those of them that have an addition which has not been given back."""
    return set(filter(None, await db.scalars(_COUNTING, {"ids": list(lineage_ids)})))


async def give_back(db: Connection, lineage_ids: Collection[UUID], only_id: int | None = None) -> None:
    """The caller holds the lineages' locks."""
    statement = update(AdditionTable).where(
        among(AdditionTable.lineage_id, lineage_ids), ~AdditionTable.given_back
    )
    if only_id is not None:
        statement = statement.where(AdditionTable.id == only_id)
    await db.execute(statement.values(given_back=True))


async def given_back(db: Connection, lineage_ids: Collection[UUID]) -> list[Addition]:
    """The additions of these lineages that were given back, and have not been made again."""
    key = (AdditionTable.lineage_id, AdditionTable.step_key)
    gave = select(AdditionTable.lineage_id).where(
        among(AdditionTable.lineage_id, lineage_ids), AdditionTable.given_back
    )
    newest = select_record(Addition, AdditionTable).where(AdditionTable.lineage_id.in_(gave.correlate(None)))
    found = await rows(db, Addition, newest.ext(distinct_on(*key)).order_by(*key, AdditionTable.id.desc()))
    return [addition for addition in found if addition.given_back]
