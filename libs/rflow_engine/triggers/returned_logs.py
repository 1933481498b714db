"""A log that a reorg brings back must not be paid again by a workflow that has replaced the one which paid it."""

from collections.abc import Sequence

from rflow_engine.triggers.firings import Firing
from rflow_journal import lineage_notes, runs, sends, workflows
from rflow_journal.base import Connection
from rflow_project.models.workflows import MAX_COMBINATIONS


async def paid_by_removed(db: Connection, firings: Sequence[Firing]) -> dict[str, str]:
    """Why each of these logs has been dealt with, by identity, if a removed workflow paid for it in another block.

    `apply` cannot refuse these, since they are ahead of the new workflow's cursor.
    """
    blocks = {firing.identity: firing.source_log.block_hash for firing in firings if firing.source_log}
    reasons = {}
    for name in await workflows.removed(db) if blocks else ():
        claims = await runs.claimed(db, name, blocks, MAX_COMBINATIONS)
        identities = {run_id: identity for identity, run_id in claims}
        if not identities:
            continue
        made = await sends.of_lineages(db, identities)
        closed = {closure.lineage_id for closure in await lineage_notes.closures_of(db, identities)}
        for run in await runs.of_lineages(db, identities):
            identity = identities[run.lineage_id]
            has_paid = run.lineage_id in closed or not all(map(sends.is_void, made[run.lineage_id]))
            if has_paid and run.trigger["block_hash"] != blocks[identity]:
                reasons[identity] = f"a reorg has moved this log, and run {run.id} of {name} has paid for it"
    return reasons
