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


class SourceLog(Base):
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
    return (SourceLog.chain_id == chain_id) & SourceLog.gone_at.is_(None)


def _halting(workflow: str) -> ColumnElement[bool]:
    return SourceLog.halting & exists().where(Run.id == SourceLog.lineage_id, Run.workflow_name == workflow)


async def add(db: Connection, source_logs: Sequence[dict[str, Any]]) -> None:
    await bulk.insert(db, SourceLog, source_logs, "ON CONFLICT DO NOTHING")


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, list[SourceLog]]:
    found: dict[UUID, list[SourceLog]] = {lineage_id: [] for lineage_id in lineage_ids}
    if lineage_ids:
        for source_log in await rows(
            db, SourceLog, select(SourceLog).where(among(SourceLog.lineage_id, lineage_ids))
        ):
            found[source_log.lineage_id].append(source_log)
    return found


async def above(db: Connection, chain_id: int, block: int) -> Sequence[SourceLog]:
    return await rows(
        db, SourceLog, select(SourceLog).where(_present(chain_id), SourceLog.block_number > block)
    )


async def to_look_for(db: Connection, chain_id: int, limit: int) -> Sequence[SourceLog]:
    query = select(SourceLog).where(
        SourceLog.chain_id == chain_id, SourceLog.gone_at.is_not(None), SourceLog.look_at <= func.now()
    )
    return await rows(db, SourceLog, query.order_by(SourceLog.look_at).limit(limit))


async def change(db: Connection, changes: Sequence[tuple[SourceLog, dict[str, Any]]]) -> None:
    """Changes the same columns of several."""
    if changes:
        statement = update(SourceLog).where(
            SourceLog.lineage_id == bindparam("lineage"), SourceLog.identity == bindparam("log")
        )
        await db.execute(
            statement,
            [
                {"lineage": source_log.lineage_id, "log": source_log.identity, **values}
                for source_log, values in changes
            ],
        )


async def forget_final(db: Connection, chain_id: int, block: int) -> None:
    await db.execute(
        delete(SourceLog).where(_present(chain_id), SourceLog.block_number <= block, ~SourceLog.halting)
    )


async def forget_awaited(db: Connection, lineage_id: UUID, but: Collection[str] = ()) -> None:
    """For waits that will be made again."""
    is_awaited = SourceLog.step_key.is_not(None) & ~among(SourceLog.step_key, but)
    await db.execute(delete(SourceLog).where(SourceLog.lineage_id == lineage_id, is_awaited))


async def any_halting(db: Connection, workflow: str) -> bool:
    return await db.scalar(select(SourceLog.identity).where(_halting(workflow)).limit(1)) is not None


async def stop_halting(db: Connection, workflow: str) -> None:
    await db.execute(update(SourceLog).where(_halting(workflow)).values(halting=False))
