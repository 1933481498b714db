"""The blocks that lineages rest on besides those of their logs: where a send was mined, or a wait timed out."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from sqlalchemy import BigInteger, Executable, Text, bindparam, false, select, tuple_, union

from rflow_journal.base import Connection, among_given, rows
from rflow_journal.statuses import SendStatus, WaitStatus
from rflow_journal.tables.sends import SendTable
from rflow_journal.tables.waits import WaitTable


@dataclass(frozen=True, slots=True)
class WatchedBlock:
    lineage_id: UUID
    chain_id: int
    block_number: int
    block_hash: str
    is_replaced: bool  # the indexer knows that it is, and has yet to say what that changes


@cache
def _of_lineages() -> Executable:
    mined = select(
        SendTable.lineage_id,
        SendTable.chain_id,
        SendTable.block_number,
        SendTable.block_hash,
        false().label("is_replaced"),
    ).where(
        among_given(SendTable.lineage_id, "lineage_ids"),
        ~SendTable.final,
        SendTable.status == SendStatus.CONFIRMED,
    )
    # As two ranges of an index, so that the account's own sends are never read.
    account = tuple_(SendTable.chain_id, SendTable.sender)
    own = tuple_(bindparam("chain_id", type_=BigInteger), bindparam("sender", type_=Text))
    timed_out = select(
        WaitTable.lineage_id,
        WaitTable.chain_id,
        WaitTable.timed_out_block,
        WaitTable.timed_out_hash,
        WaitTable.status == WaitStatus.OPEN,
    ).where(among_given(WaitTable.lineage_id, "lineage_ids"), WaitTable.timed_out_block.is_not(None))
    return union(mined.where(account < own), mined.where(account > own), timed_out)


async def of_lineages(
    db: Connection, lineage_ids: Collection[UUID], chain_id: int, sender: str
) -> list[WatchedBlock]:
    """The blocks that these lineages rest on, but for those of this account's sends, which its own loop watches."""
    given = {"lineage_ids": list(lineage_ids), "chain_id": chain_id, "sender": sender}
    return await rows(db, WatchedBlock, _of_lineages(), given)
