"""How far each workflow has read each chain."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import case, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import (
    Base,
    Connection,
    Document,
    Serial,
    Stamp,
    Tally,
    WorkflowName,
    among,
    row,
    rows,
)


class Cursor(Base):
    __tablename__ = "cursors"

    workflow_name: Mapped[WorkflowName] = mapped_column(primary_key=True)
    chain_id: Mapped[int] = mapped_column(primary_key=True)
    seq: Mapped[Serial]
    active: Mapped[bool]  # one that is no longer declared is kept, for when its workflow comes back
    events: Mapped[Document]  # what it has read, as address:topic texts
    block: Mapped[int | None]  # the last one processed; null until an indexer places it at the head
    floor: Mapped[int | None]  # where it was placed, or skipped to. No reorg rewinds it further
    version: Mapped[Tally]  # raised whenever the block changes other than by reading on
    moved_at: Mapped[Stamp]


async def list_all(db: Connection, chain_id: int | None = None) -> Sequence[Cursor]:
    query = select(Cursor).order_by(Cursor.seq)
    return await rows(db, Cursor, query if chain_id is None else query.where(Cursor.chain_id == chain_id))


async def lock(db: Connection, workflow: str, chain_id: int) -> Cursor | None:
    query = select(Cursor).where(Cursor.workflow_name == workflow, Cursor.chain_id == chain_id)
    return await row(db, Cursor, query.with_for_update())


async def deactivate_all(db: Connection) -> None:
    await db.execute(update(Cursor).values(active=False))


async def activate(db: Connection, workflow: str, chain_id: int, events: Any, block: int | None) -> None:
    """`block` places a new cursor, and leaves an old one where it is."""
    statement = insert(Cursor).values(
        workflow_name=workflow, chain_id=chain_id, active=True, events=events, block=block, floor=block
    )
    changes = {"active": True, "events": events, "block": func.coalesce(Cursor.block, block)}
    await db.execute(
        statement.on_conflict_do_update(index_elements=["workflow_name", "chain_id"], set_=changes)
    )


async def place_new(db: Connection, chain_id: int, head: int) -> None:
    statement = update(Cursor).where(Cursor.chain_id == chain_id, Cursor.active, Cursor.block.is_(None))
    await db.execute(statement.values(block=head, floor=head, moved_at=func.clock_timestamp()))


async def advance(db: Connection, chain_id: int, names: Sequence[str], block: int) -> None:
    """For reading on, which leaves the version as it is."""
    statement = update(Cursor).where(Cursor.chain_id == chain_id, among(Cursor.workflow_name, names))
    await db.execute(statement.values(block=block, moved_at=func.clock_timestamp()))


async def set_block(db: Connection, workflow: str, chain_id: int, block: int) -> None:
    # A skip must outlast a reorg. A rescan skips nothing, and must not keep a reorg from rewinding further.
    floor = case((Cursor.block > block, func.least(Cursor.floor, block)), else_=block)
    statement = update(Cursor).where(Cursor.workflow_name == workflow, Cursor.chain_id == chain_id)
    await db.execute(
        statement.values(
            block=block, floor=floor, version=Cursor.version + 1, moved_at=func.clock_timestamp()
        )
    )


async def rewind(db: Connection, chain_id: int, block: int) -> None:
    statement = update(Cursor).where(Cursor.chain_id == chain_id, Cursor.block > block)
    await db.execute(statement.values(block=func.greatest(block, Cursor.floor), version=Cursor.version + 1))
