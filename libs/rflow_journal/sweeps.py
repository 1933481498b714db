"""What the loop of derived addresses asks of sweeps and their top-ups."""

from dataclasses import dataclass

from sqlalchemy import func, select, text

from rflow_journal.base import Connection, rows, select_record
from rflow_journal.sends import IS_OPEN, MAY_GO, Send
from rflow_journal.statuses import SendStatus
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.workflows import WorkflowTable

_IS_PENDING = SendTable.status == SendStatus.PENDING
_IS_UNDER_WAY = _IS_PENDING | ((SendTable.status == SendStatus.QUEUED) & MAY_GO)


@dataclass(frozen=True, slots=True)
class Workload:
    """What one derived address has to do. While it is the same, nothing there has changed in the journal."""

    sender: str
    key_index: int
    open: int
    in_flight: int
    cancelled: int
    newest_seq: int


async def workloads(db: Connection, chain_id: int) -> list[Workload]:
    """The derived addresses that have a sweep in flight, or one that may go."""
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
        .where(SendTable.chain_id == chain_id, IS_OPEN, SendTable.key_index.is_not(None), _IS_UNDER_WAY)
        .where(text("sends.status IN ('queued', 'pending')"))
    )
    return await rows(db, Workload, query.group_by(SendTable.sender, SendTable.key_index))


async def awaiting_gas(db: Connection, chain_id: int, address: str | None = None) -> set[str]:
    """The addresses to which a top-up is on its way."""
    query = select(SendTable.to).join(RunTable).join(WorkflowTable)
    query = query.where(SendTable.chain_id == chain_id, IS_OPEN, text("sends.is_top_up"), _IS_UNDER_WAY)
    return set(await db.scalars(query if address is None else query.where(SendTable.to == address)))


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
