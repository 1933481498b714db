"""What services publish for `status`: that they are alive, and what they see of each network."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import case, delete, exists, func, literal, select, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, Flag, Stamp, rows

SERVICES = ("admin", "indexer", "executor", "monitor")
_NOW = func.clock_timestamp()


class Heartbeat(Base):
    __tablename__ = "heartbeats"

    instance_id: Mapped[UUID] = mapped_column(primary_key=True)
    service: Mapped[str]
    host: Mapped[str]
    revision: Mapped[int | None]
    reasons: Mapped[Document]  # why it is degraded
    started_at: Mapped[Stamp]
    seen_at: Mapped[Stamp]
    expires_at: Mapped[datetime]


class NetworkView(Base):
    __tablename__ = "networks"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    head: Mapped[int | None]
    confirmed: Mapped[int | None]
    head_moved_at: Mapped[datetime | None]
    error: Mapped[Document]
    seen_at: Mapped[Stamp]
    watch: Mapped[Document]  # what the monitor remembers, to tell a stall
    backfill: Mapped[Document]  # how far the slowest cursor has come, and how fast
    halted: Mapped[Document]  # why nothing is read or sent, after a reorg that was too deep
    accepts_reorg: Mapped[Flag]  # an operator has resumed it, so the next reorg may be of any depth


class Boot(Base):
    """The first heartbeat after all had lapsed. Silence from before it is not the workflows' own."""

    __tablename__ = "boots"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    booted_at: Mapped[Stamp]


async def beat(db: Connection, instance_id: UUID, lasts: timedelta, /, **values: Any) -> None:
    nobody_lives = ~exists().where(Heartbeat.expires_at > _NOW)
    boot = insert(Boot).from_select(["id"], select(literal(1)).where(nobody_lives))
    await db.execute(boot.on_conflict_do_update(index_elements=["id"], set_={"booted_at": _NOW}))
    values |= {"seen_at": _NOW, "expires_at": _NOW + lasts}
    statement = insert(Heartbeat).values(instance_id=instance_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["instance_id"], set_=values))


async def leave(db: Connection, instance_id: UUID) -> None:
    await db.execute(delete(Heartbeat).where(Heartbeat.instance_id == instance_id))


async def alive(db: Connection) -> Sequence[Heartbeat]:
    return await rows(
        db, Heartbeat, select(Heartbeat).where(Heartbeat.expires_at > _NOW).order_by(Heartbeat.started_at)
    )


async def forget_lapsed(db: Connection, after: timedelta) -> None:
    await db.execute(delete(Heartbeat).where(Heartbeat.expires_at < _NOW - after))


async def publish_head(db: Connection, chain_id: int, head: int, confirmed: int, backfill: Any) -> None:
    values = {"head": head, "confirmed": confirmed, "backfill": backfill, "error": None, "seen_at": _NOW}
    moved_at = case((NetworkView.head >= head, NetworkView.head_moved_at), else_=_NOW)
    statement = insert(NetworkView).values(chain_id=chain_id, head_moved_at=_NOW, **values)
    changes = {**values, "head_moved_at": moved_at}
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=changes))


async def publish_outage(db: Connection, chain_id: int, error: str) -> None:
    values = {"error": error, "seen_at": _NOW}
    statement = insert(NetworkView).values(chain_id=chain_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=values))


async def networks(db: Connection) -> dict[int, NetworkView]:
    return {view.chain_id: view for view in await rows(db, NetworkView, select(NetworkView))}


async def booted_at(db: Connection) -> datetime | None:
    """None until someone beats."""
    someone_lives = exists().where(Heartbeat.expires_at > _NOW)
    return await db.scalar(select(Boot.booted_at).where(someone_lives))


async def change_network(db: Connection, chain_id: int, **values: Any) -> None:
    statement = insert(NetworkView).values(chain_id=chain_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=values))


async def oldest_transaction_age(db: Connection) -> float:
    """In seconds. While a transaction is open, no row that died after it began can be vacuumed."""
    query = text(
        "SELECT extract(epoch FROM now() - min(xact_start)) FROM pg_stat_activity WHERE datname = current_database()"
    )
    return max(float(await db.scalar(query) or 0), 0)
