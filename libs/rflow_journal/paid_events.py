"""Finding the events that workflows have paid for, so that another does not pay for them again."""

from collections.abc import Collection

from sqlalchemy import (
    BigInteger,
    Text,
    cast,
    exists,
    func,
    select,
)
from sqlalchemy.orm import aliased

from rflow_journal.base import Connection, rows, select_record
from rflow_journal.runs import MATRIX_MARK, Run
from rflow_journal.tables.lineage_notes import ClosureTable
from rflow_journal.tables.runs import RunTable
from rflow_journal.tables.sends import SendTable


async def unclaimed_by(
    db: Connection,
    workflow: str,
    chain_id: int,
    topics: Collection[str],
    after_block: int,
    after_seq: int,
    limit: int,
) -> list[Run]:
    """Other workflows' runs that have sent, were closed or are unfinished, for a log that this one has no run for.

    Their logs have one of these topics. They are those past `after_block`, oldest first.
    No index serves this, so it is for an operator's rare change.
    """
    own = aliased(RunTable)
    identity = func.split_part(RunTable.trigger_key, MATRIX_MARK, 1)
    # Read from the text, since Postgres refuses to look inside JSON that holds a NUL. The log's own number comes last.
    block = cast(
        func.substring(cast(RunTable.trigger, Text), '.*"block_number":([0-9]{1,18}),"block_hash"'),
        BigInteger,
    )
    has_sent = exists().where(SendTable.lineage_id == RunTable.id, SendTable.nonce.is_not(None))
    is_closed = exists().where(ClosureTable.lineage_id == RunTable.id)
    later = aliased(RunTable)
    is_unfinished = RunTable.id.in_(select(later.lineage_id).where(later.settled_at.is_(None)))
    query = select_record(Run, RunTable).where(
        RunTable.workflow_name != workflow,
        RunTable.trigger_key.startswith(f"{chain_id}:"),
        func.split_part(RunTable.trigger_key, ":", 4).in_(list(topics)),
        RunTable.seq > after_seq,
        func.greatest(RunTable.moved_to, block) > after_block,
        has_sent | is_closed | is_unfinished,
        ~exists().where(
            own.workflow_name == workflow, own.trigger_key >= identity, own.trigger_key < identity.concat("$")
        ),
    )
    return await rows(db, Run, query.order_by(RunTable.seq).limit(limit))
