"""Leadership of a job, as a row on the database's clock."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import Interval, bindparam, case, func, or_, select, text, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection
from rflow_journal.tables.leases import LeaseTable

_NOW = func.clock_timestamp()


@dataclass(frozen=True, slots=True)
class Lease:
    name: str
    epoch: int


class LeaseLost(Exception):
    pass


_HAS_LAPSED = LeaseTable.expires_at <= _NOW
_NEW = insert(LeaseTable).values(epoch=1, expires_at=_NOW + bindparam("duration", type_=Interval))
_ACQUIRE = _NEW.on_conflict_do_update(
    index_elements=["name"],
    set_={
        "owner": _NEW.excluded.owner,
        "epoch": LeaseTable.epoch + case((_HAS_LAPSED, 1), else_=0),
        # Not the new row's: that was worked out before any wait for this row's lock.
        "expires_at": _NOW + bindparam("duration", type_=Interval),
    },
    where=or_(_HAS_LAPSED, LeaseTable.owner == _NEW.excluded.owner),
).returning(LeaseTable.epoch)


async def acquire(db: Connection, name: str, owner: UUID, duration: timedelta) -> Lease | None:
    """The lease, taken or renewed, or None if another holds it.

    One that had lapsed gets a new epoch, even under the same owner.
    """
    epoch = await db.scalar(_ACQUIRE, {"name": name, "owner": owner, "duration": duration})
    return None if epoch is None else Lease(name, epoch)


_FENCE = (
    select(LeaseTable.name)
    .where(
        LeaseTable.name == bindparam("name"),
        LeaseTable.epoch == bindparam("epoch"),
        LeaseTable.expires_at > _NOW,
    )
    .with_for_update(read=True)
)


async def fence(db: Connection, lease: Lease) -> None:
    """Raises unless the lease stands, and keeps anyone from taking it until this transaction ends."""
    if await db.scalar(_FENCE, {"name": lease.name, "epoch": lease.epoch}) is None:
        raise LeaseLost(lease.name)


async def release_all(db: Connection, owner: UUID) -> None:
    await db.execute(
        update(LeaseTable)
        .where(LeaseTable.owner == owner, LeaseTable.expires_at > _NOW)
        .values(expires_at=_NOW)
    )


async def holders(db: Connection) -> dict[str, UUID]:
    found = await db.execute(select(LeaseTable.name, LeaseTable.owner).where(LeaseTable.expires_at > _NOW))
    return dict(found.all())


async def evict_frozen_peers(db: Connection, silence: timedelta) -> int:
    """How many transactions it ended of rflow services that stopped talking, which frees their locks.

    Postgres's own idle timeout is not enough: it does not run between a statement's parse and its execution.
    """
    query = text("""
        SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND application_name LIKE 'rflow service %'
          AND xact_start IS NOT NULL AND wait_event IN ('ClientRead', 'ClientWrite')
          AND state_change < clock_timestamp() - CAST(:silence AS interval)
    """)
    return int(await db.scalar(query, {"silence": silence}))
