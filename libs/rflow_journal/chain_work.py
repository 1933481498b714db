"""What awaits a chain's indexer besides its cursors. It asks at every poll, so one statement tells it all."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, bindparam, func, select

from rflow_journal import source_logs, waits
from rflow_journal.base import Connection, rows
from rflow_journal.tables.chain_delays import ChainDelayTable
from rflow_journal.tables.source_logs import SourceLogTable
from rflow_journal.tables.waits import WaitTable


@dataclass(frozen=True, slots=True)
class ChainWork:
    has_waits: bool
    has_absences: bool  # logs that a reorg took away, and that are due to be looked for
    next_delay: datetime | None


_CHAIN = bindparam("chain_id", type_=BigInteger)
_WAITS = (WaitTable.chain_id == _CHAIN, waits.IS_OPEN)
# Each minimum is the first entry of an index. For EXISTS, Postgres may read through a whole table.
_NEW_WAIT = select(func.min(WaitTable.seq)).where(*_WAITS, ~WaitTable.joined).scalar_subquery()
_JOINED_WAIT = select(func.min(WaitTable.shape)).where(*_WAITS, WaitTable.joined).scalar_subquery()
_ABSENCE = select(func.min(SourceLogTable.look_at)).where(*source_logs.IS_TO_LOOK_FOR).scalar_subquery()
_DELAY = select(func.min(ChainDelayTable.until)).where(ChainDelayTable.chain_id == _CHAIN).scalar_subquery()
_WORK = select(
    (_NEW_WAIT.is_not(None) | _JOINED_WAIT.is_not(None)).label("has_waits"),
    _ABSENCE.is_not(None).label("has_absences"),
    _DELAY.label("next_delay"),
)


async def of(db: Connection, chain_id: int) -> ChainWork:
    (work,) = await rows(db, ChainWork, _WORK, {"chain_id": chain_id})
    return work
