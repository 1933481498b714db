"""The logs that each lineage rests on, for as long as a reorg could take them away."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Index, bindparam, delete, exists, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal import bulk
from rflow_journal.base import Base, Connection, Document, Flag, RunId, among, rows
from rflow_journal.runs import Run


class Anchor(Base):
    __tablename__ = "anchors"
    __table_args__ = (
        Index("anchors_present", "chain_id", "block_number", postgresql_where="gone_at IS NULL"),
        Index("anchors_gone", "chain_id", "look_at", postgresql_where="gone_at IS NOT NULL"),
    )

    lineage_id: Mapped[RunId] = mapped_column(primary_key=True)
    identity: Mapped[str] = mapped_column(primary_key=True)
    step_key: Mapped[str | None]  # the wait that took it, or null for the trigger
    chain_id: Mapped[int]
    block_number: Mapped[int]
    block_hash: Mapped[str]
    digest: Mapped[str]
    depth: Mapped[Document]  # the confirmations that it needs
    gone_at: Mapped[datetime | None]  # since when it has been away, or has said something else
    look_at: Mapped[datetime | None]  # when to look for it next
    halting: Mapped[Flag]  # its workflow is halted on its account


def _present(chain_id: int) -> ColumnElement[bool]:
    return (Anchor.chain_id == chain_id) & Anchor.gone_at.is_(None)


def _halting(workflow: str) -> ColumnElement[bool]:
    return Anchor.halting & exists().where(Run.id == Anchor.lineage_id, Run.workflow_name == workflow)


async def add(db: Connection, anchors: Sequence[dict[str, Any]]) -> None:
    await bulk.insert(db, Anchor, anchors, "ON CONFLICT DO NOTHING")


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[Anchor]]:
    found: dict[UUID, list[Anchor]] = {lineage_id: [] for lineage_id in lineage_ids}
    if lineage_ids:
        for anchor in await rows(db, Anchor, select(Anchor).where(among(Anchor.lineage_id, lineage_ids))):
            found[anchor.lineage_id].append(anchor)
    return found


async def above(db: Connection, chain_id: int, block: int) -> Sequence[Anchor]:
    return await rows(db, Anchor, select(Anchor).where(_present(chain_id), Anchor.block_number > block))


async def to_look_for(db: Connection, chain_id: int, limit: int) -> Sequence[Anchor]:
    query = select(Anchor).where(
        Anchor.chain_id == chain_id, Anchor.gone_at.is_not(None), Anchor.look_at <= func.now()
    )
    return await rows(db, Anchor, query.order_by(Anchor.look_at).limit(limit))


async def change(db: Connection, changes: Sequence[tuple[Anchor, dict[str, Any]]]) -> None:
    """Changes the same columns of several."""
    if changes:
        statement = update(Anchor).where(
            Anchor.lineage_id == bindparam("lineage"), Anchor.identity == bindparam("log")
        )
        await db.execute(
            statement,
            [{"lineage": anchor.lineage_id, "log": anchor.identity, **values} for anchor, values in changes],
        )


async def forget_final(db: Connection, chain_id: int, block: int) -> None:
    await db.execute(delete(Anchor).where(_present(chain_id), Anchor.block_number <= block, ~Anchor.halting))


async def forget_awaited(db: Connection, lineage_id: UUID, but: Collection[str] = ()) -> None:
    """For waits that will be made again."""
    is_awaited = Anchor.step_key.is_not(None) & ~among(Anchor.step_key, but)
    await db.execute(delete(Anchor).where(Anchor.lineage_id == lineage_id, is_awaited))


async def any_halting(db: Connection, workflow: str) -> bool:
    return await db.scalar(select(Anchor.identity).where(_halting(workflow)).limit(1)) is not None


async def stop_halting(db: Connection, workflow: str) -> None:
    await db.execute(update(Anchor).where(_halting(workflow)).values(halting=False))
