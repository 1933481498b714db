"""How far each workflow has read each chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, case, func, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection, among, among_given, row, rows, select_record
from rflow_journal.tables.cursors import CursorTable


@dataclass(frozen=True, slots=True)
class Cursor:
    workflow_name: str
    chain_id: int
    seq: int
    active: bool  # one that is no longer declared is kept, for when its workflow comes back
    events: list[str]  # what it has read, as address:topic texts
    block: int | None  # the last one processed; null until an indexer places it at the head
    floor: int | None  # where it was placed, or skipped to. No reorg rewinds it further
    version: int  # raised whenever the block changes other than by reading on
    moved_at: datetime
    # The blocks that it read without the traces which its trigger asks for.
    untraced_from: int | None
    untraced_to: int | None


_ALL = select_record(Cursor, CursorTable).order_by(CursorTable.seq)
_OF_CHAIN = _ALL.where(CursorTable.chain_id == bindparam("chain_id"))


async def list_all(db: Connection, chain_id: int | None = None) -> Sequence[Cursor]:
    return await rows(db, Cursor, _ALL if chain_id is None else _OF_CHAIN, {"chain_id": chain_id})


async def get(db: Connection, workflow: str, chain_id: int, *, lock: bool) -> Cursor | None:
    query = select_record(Cursor, CursorTable).where(
        CursorTable.workflow_name == workflow, CursorTable.chain_id == chain_id
    )
    return await row(db, Cursor, query.with_for_update() if lock else query)


async def deactivate_all(db: Connection) -> None:
    await db.execute(update(CursorTable).values(active=False))


async def activate(
    db: Connection, workflow: str, chain_id: int, events: list[str], block: int | None
) -> None:
    """Makes a workflow's cursor active. `block` places a new one, and leaves an old one where it is."""
    statement = insert(CursorTable).values(
        workflow_name=workflow, chain_id=chain_id, active=True, events=events, block=block, floor=block
    )
    changes = {"active": True, "events": events, "block": func.coalesce(CursorTable.block, block)}
    await db.execute(
        statement.on_conflict_do_update(index_elements=["workflow_name", "chain_id"], set_=changes)
    )


async def place_new(db: Connection, chain_id: int, names: Sequence[str], block: int) -> None:
    statement = update(CursorTable).where(
        CursorTable.chain_id == chain_id, among(CursorTable.workflow_name, names), CursorTable.block.is_(None)
    )
    await db.execute(statement.values(block=block, floor=block, moved_at=func.clock_timestamp()))


async def note_traces(db: Connection, cursor: Cursor, first: int, last: int, *, has_any: bool) -> None:
    """Records that it has read these blocks, with traces or for lack of them without."""
    lowest = CursorTable.untraced_from
    highest = CursorTable.untraced_to
    statement = update(CursorTable).where(
        CursorTable.workflow_name == cursor.workflow_name, CursorTable.chain_id == cursor.chain_id
    )
    if has_any:
        statement = statement.where(lowest.between(first, last)).values(
            untraced_from=case((highest > last, last + 1)), untraced_to=case((highest > last, highest))
        )
    else:
        statement = statement.values(
            untraced_from=func.least(lowest, first), untraced_to=func.greatest(highest, last)
        )
    await db.execute(statement)


_ADVANCE = (
    update(CursorTable)
    .where(CursorTable.chain_id == bindparam("chain"), among_given(CursorTable.workflow_name, "names"))
    .values(block=bindparam("block"), moved_at=func.clock_timestamp())
)


async def advance(db: Connection, chain_id: int, names: Sequence[str], block: int) -> None:
    """Moves cursors that have read on, which leaves their versions as they are."""
    await db.execute(_ADVANCE, {"chain": chain_id, "names": list(names), "block": block})


async def set_block(db: Connection, workflow: str, chain_id: int, block: int) -> None:
    # A skip must outlast a reorg. A rescan skips nothing, and must not keep a reorg from rewinding further.
    floor = case((CursorTable.block > block, func.least(CursorTable.floor, block)), else_=block)
    statement = update(CursorTable).where(
        CursorTable.workflow_name == workflow, CursorTable.chain_id == chain_id
    )
    await db.execute(
        statement.values(
            block=block, floor=floor, version=CursorTable.version + 1, moved_at=func.clock_timestamp()
        )
    )


async def rewind(db: Connection, chain_id: int, block: int) -> None:
    statement = update(CursorTable).where(CursorTable.chain_id == chain_id, CursorTable.block > block)
    await db.execute(
        statement.values(block=func.greatest(block, CursorTable.floor), version=CursorTable.version + 1)
    )
