"""Retention, as it bears on results: a pruned lineage keeps its `paid`, and becomes final."""

from datetime import datetime

from rflow_engine.lineages.account import load_accounts
from rflow_engine.lineages.rollback_plan import has_left_something
from rflow_engine.results import outcome, publishing
from rflow_engine.results.outcome import Paid
from rflow_journal import retention, rollbacks, sends
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus


async def prune(db: Connection, workflow: str, before: datetime, limit: int) -> int:
    """How many lineages it pruned, of those that settled before that time. The caller holds the workflow's lock."""
    if not (lineage_ids := await retention.lock_prunable(db, workflow, before, limit)):
        return 0
    made = await sends.of_lineages(db, lineage_ids)
    accounts = await load_accounts(db, [each for each in lineage_ids if made[each]])
    partly_paid = [each for each, account in accounts.items() if outcome.paid(account) is Paid.PARTLY]
    for account in accounts.values():
        if (run := account.newest).status == RunStatus.ROLLED_BACK:
            await rollbacks.note_left(db, run.id, has_left_something(account, run))
    await retention.prune(db, lineage_ids, partly_paid)
    await publishing.note_changed(db, lineage_ids)
    return len(lineage_ids)
