"""What services publish for `status`: that they are alive, and what they see of each network."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import TypedDict, Unpack
from uuid import UUID

from sqlalchemy import Interval, bindparam, case, delete, exists, func, literal, select, text
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection, field_names, rows, select_record
from rflow_journal.documents import BackfillProgress, EndpointUse, StallWatch
from rflow_journal.tables.presence import BootTable, HeartbeatTable, NetworkTable

SERVICES = ("admin", "indexer", "executor", "monitor")
_NOW = func.clock_timestamp()


@dataclass(frozen=True, slots=True)
class Replica:
    """What a running service says of itself."""

    instance_id: UUID
    service: str
    host: str
    revision: int | None
    reasons: list[str]  # why it is degraded
    version: str | None  # None for the first release, which wrote none
    endpoints: list[EndpointUse] | None


@dataclass(frozen=True, slots=True)
class Heartbeat(Replica):
    started_at: datetime
    seen_at: datetime
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class NetworkView:
    chain_id: int
    head: int | None
    confirmed: int | None
    head_moved_at: datetime | None
    error: str | None
    seen_at: datetime
    watch: StallWatch | None
    backfill: BackfillProgress | None  # of the slowest cursor
    halted: str | None  # why nothing is read or sent, after a reorg that was too deep
    accepts_reorg: bool  # an operator has resumed it, so the next reorg may be of any depth
    reorgs: int  # how many an indexer has seen


_BOOT = (
    insert(BootTable)
    .from_select(["id"], select(literal(1)).where(~exists().where(HeartbeatTable.expires_at > _NOW)))
    .on_conflict_do_update(index_elements=["id"], set_={"booted_at": _NOW})
)
_TIMES = {"seen_at": _NOW, "expires_at": _NOW + bindparam("lasts", type_=Interval)}
_FIRST_BEAT = insert(HeartbeatTable).values(_TIMES)
_BEAT = _FIRST_BEAT.on_conflict_do_update(
    index_elements=["instance_id"],
    set_={name: _FIRST_BEAT.excluded[name] for name in field_names(Replica)} | _TIMES,
).add_cte(_BOOT.cte())  # it sees the heartbeats as they were before this one


async def beat(db: Connection, replica: Replica, lasts: timedelta) -> None:
    await db.execute(_BEAT, asdict(replica) | {"lasts": lasts})


async def leave(db: Connection, instance_id: UUID) -> None:
    await db.execute(delete(HeartbeatTable).where(HeartbeatTable.instance_id == instance_id))


_ALIVE = (
    select_record(Heartbeat, HeartbeatTable)
    .where(HeartbeatTable.expires_at > _NOW)
    .order_by(HeartbeatTable.started_at)
)


async def alive(db: Connection) -> Sequence[Heartbeat]:
    return await rows(db, Heartbeat, _ALIVE)


async def forget_lapsed(db: Connection, after: timedelta) -> None:
    await db.execute(delete(HeartbeatTable).where(HeartbeatTable.expires_at < _NOW - after))


_FIRST_HEAD = insert(NetworkTable).values(error=None, seen_at=_NOW, head_moved_at=_NOW)
_PUBLISH_HEAD = _FIRST_HEAD.on_conflict_do_update(
    index_elements=["chain_id"],
    set_={
        **{
            name: _FIRST_HEAD.excluded[name] for name in ("head", "confirmed", "backfill", "error", "seen_at")
        },
        "head_moved_at": case(
            (NetworkTable.head >= _FIRST_HEAD.excluded.head, NetworkTable.head_moved_at), else_=_NOW
        ),
    },
)


async def publish_head(
    db: Connection, chain_id: int, head: int, confirmed: int, backfill: BackfillProgress | None
) -> None:
    await db.execute(
        _PUBLISH_HEAD, {"chain_id": chain_id, "head": head, "confirmed": confirmed, "backfill": backfill}
    )


async def publish_outage(db: Connection, chain_id: int, error: str) -> None:
    values = {"error": error, "seen_at": _NOW}
    statement = insert(NetworkTable).values(chain_id=chain_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=values))


async def count_reorg(db: Connection, chain_id: int) -> None:
    statement = insert(NetworkTable).values(chain_id=chain_id, reorgs=1)
    await db.execute(
        statement.on_conflict_do_update(index_elements=["chain_id"], set_={"reorgs": NetworkTable.reorgs + 1})
    )


async def networks(db: Connection) -> dict[int, NetworkView]:
    return {
        view.chain_id: view for view in await rows(db, NetworkView, select_record(NetworkView, NetworkTable))
    }


async def booted_at(db: Connection) -> datetime | None:
    """When the stack last came up, or None while no service is alive."""
    someone_lives = exists().where(HeartbeatTable.expires_at > _NOW)
    return await db.scalar(select(BootTable.booted_at).where(someone_lives))


class NetworkChanges(TypedDict, total=False):
    watch: StallWatch | None
    halted: str | None
    accepts_reorg: bool


async def change_network(db: Connection, chain_id: int, **values: Unpack[NetworkChanges]) -> None:
    statement = insert(NetworkTable).values(chain_id=chain_id, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id"], set_=values))


async def oldest_transaction_age(db: Connection) -> float:
    """The age in seconds of the oldest open transaction.

    While a transaction is open, no row that died after it began can be vacuumed.
    """
    query = text(
        "SELECT extract(epoch FROM now() - min(xact_start)) FROM pg_stat_activity WHERE datname = current_database()"
    )
    return max(float(await db.scalar(query) or 0), 0)
