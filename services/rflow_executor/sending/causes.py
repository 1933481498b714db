"""The chain facts that the lineages of an account's open sends rest on, as the journal has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import load_accounts
from rflow_journal import lineage_notes, source_logs, watched_blocks
from rflow_journal.base import Connection
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.watched_blocks import WatchedBlock


@dataclass(frozen=True)
class Causes:
    logs: dict[UUID, list[SourceLog]]  # by lineage
    blocks: Sequence[WatchedBlock]
    lost: set[UUID]  # the lineages whose cause is known to have changed
    undoing_for_reorg: set[UUID]  # those whose compensations are the answer to that, and so need no cause


async def read_causes(db: Connection, pending: Sequence[Send], queued: Sequence[Send]) -> Causes:
    """What these sends of one account rest on."""
    found = [*pending, *queued]
    if not found:
        return Causes({}, (), set(), set())
    lineage_ids = {send.lineage_id for send in found}
    logs = await source_logs.of_lineages(db, lineage_ids)
    lost = {lineage_id for lineage_id, own in logs.items() if any(log.gone_at for log in own)}
    lost |= {flag.lineage_id for flag in await lineage_notes.flags_of(db, lineage_ids) if flag.stops_lineage}
    undoing = await load_accounts(
        db, {send.lineage_id for send in found if step_keys.is_undo(send.step_key)} & lost
    )
    # A send in flight is not held back for these: it may be the very one that they wait behind.
    waiting = {send.lineage_id for send in queued}
    blocks = (
        await watched_blocks.of_lineages(db, waiting, found[0].chain_id, found[0].sender) if waiting else ()
    )
    return Causes(
        logs, blocks, lost, {each for each, account in undoing.items() if account.rolls_back_for_reorg}
    )
