"""What the loop of derived addresses asks of sweeps and their top-ups."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, func, select, text

from rflow_journal.base import Connection, rows, select_record
from rflow_journal.sends import IS_OPEN, MAY_GO, Send
from rflow_journal.statuses import SendStatus
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.workflows import WorkflowTable

_IS_PENDING = SendTable.status == SendStatus.PENDING
_IS_OPEN_TOP_UP = text("NOT sends.final AND sends.is_top_up")
_MAY_BE_TRIED = (SendTable.status == SendStatus.QUEUED) & MAY_GO
_IS_DEFERRED = func.coalesce(SendTable.retry_at > func.clock_timestamp(), False)


@dataclass(frozen=True, slots=True)
class Workload:
    """What one derived address has to do. While it is the same, nothing there has changed in the journal."""

    sender: str
    key_index: int
    open: int
    in_flight: int
    cancelled: int
    newest_seq: int


async def workloads(db: Connection, chain_id: int, key_set: str) -> list[Workload]:
    """The set's addresses that have a sweep in flight, or one that may go now."""
    query = select(
        SendTable.sender,
        SendTable.key_index,
        func.count().label("open"),
        func.count().filter(_IS_PENDING).label("in_flight"),
        func.count(SendTable.cancel).label("cancelled"),
        func.max(SendTable.seq).label("newest_seq"),
    )
    query = (
        query.select_from(SendTable)
        .join(RunTable)
        .join(WorkflowTable)
        .where(SendTable.chain_id == chain_id, IS_OPEN, SendTable.key_set == key_set)
        .where(_IS_PENDING | (_MAY_BE_TRIED & ~_IS_DEFERRED))
        .where(text("sends.status IN ('queued', 'pending')"))
    )
    return await rows(db, Workload, query.group_by(SendTable.sender, SendTable.key_index))


async def awaiting_gas(db: Connection, chain_id: int) -> set[str]:
    """The addresses to which a top-up is in flight. One that is only queued may never go."""
    query = select(SendTable.to).where(SendTable.chain_id == chain_id, _IS_OPEN_TOP_UP, _IS_PENDING)
    return set(await db.scalars(query))


async def has_gas_coming(db: Connection, chain_id: int, address: str) -> bool:
    query = select(SendTable.id).join(RunTable).join(WorkflowTable)
    query = query.where(SendTable.chain_id == chain_id, _IS_OPEN_TOP_UP, SendTable.to == address)
    return bool(await db.scalar(select(query.where(_IS_PENDING | _MAY_BE_TRIED).exists())))


async def forget_top_ups(db: Connection, sweep: Send) -> None:
    """Drops the queued top-ups of a sweep that has its gas after all. The caller has locked its run."""
    is_its = (SendTable.run_id == sweep.run_id) & (SendTable.to == sweep.sender) & SendTable.is_top_up
    await db.execute(delete(SendTable).where(is_its, text("sends.status = 'queued'")))


async def has_deferred_tokens(db: Connection, chain_id: int, address: str, moment: datetime) -> bool:
    """Whether a sweep of a token waited there for its next look at that moment, though it may be due by now."""
    query = select(SendTable.id).join(RunTable).join(WorkflowTable)
    query = query.where(SendTable.chain_id == chain_id, SendTable.sender == address, IS_OPEN, _MAY_BE_TRIED)
    query = query.where(SendTable.retry_at > moment, SendTable.amount.is_not(None))
    return bool(await db.scalar(select(query.exists())))


async def top_ups_of(db: Connection, sweep: Send, step_key: str) -> list[Send]:
    """The top-ups under this key in the sweep's lineage, oldest first."""
    query = select_record(Send, SendTable).where(
        SendTable.recipient == sweep.sender,
        SendTable.lineage_id == sweep.lineage_id,
        SendTable.step_key == step_key,
    )
    return await rows(db, Send, query.order_by(SendTable.seq))


async def refused_after(db: Connection, sweep: Send) -> list[Send]:
    """The sweeps of the same address and token that were refused after this one took its nonce."""
    query = select_record(Send, SendTable).where(
        SendTable.chain_id == sweep.chain_id,
        SendTable.sender == sweep.sender,
        SendTable.nonce.is_(None),
        SendTable.status == SendStatus.REFUSED,
        SendTable.to == sweep.to,
        SendTable.nonce_block >= sweep.nonce_block,
    )
    return await rows(db, Send, query)
