"""What is committed with a change in a lineage's result: its callback, and its counters giving back.

The caller holds the lineages' locks.
"""

from collections.abc import Collection, Sequence
from uuid import UUID, uuid4

from rflow_engine.lineages.account import LineageAccount, load_accounts
from rflow_engine.results import outcome
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_journal import callbacks, counters, notify
from rflow_journal.base import Connection
from rflow_journal.callbacks import Callback, NewCallback
from rflow_journal.documents import LineageResult
from rflow_journal.notify import Topic
from rflow_journal.runs import Run
from rflow_journal.statuses import UNFINISHED, RunStatus


async def note_settled(db: Connection, revision: Revision, ended: Sequence[Run]) -> None:
    """Follows runs that have just been given a final status."""
    declared = revision.project.workflows
    heard = {
        run.lineage_id
        for run in ended
        if run.workflow_name not in declared or declared[run.workflow_name].callback
    }
    counting = await counters.lineages_that_count(db, [run.lineage_id for run in ended])
    await _publish(db, revision, heard, counting, has_settled=True)


async def note_changed(db: Connection, lineage_ids: Collection[UUID]) -> None:
    """Follows a reorg, a final block or a closure, any of which may change a result that has been told."""
    if lineage_ids:
        heard = set(await callbacks.newest(db, lineage_ids))
        counting = await counters.lineages_that_count(db, lineage_ids)
        if heard or counting:
            await _publish(db, await definitions.load(db), heard, counting, has_settled=False)


async def _publish(
    db: Connection, revision: Revision, heard: set[UUID], counting: set[UUID], *, has_settled: bool
) -> None:
    accounts = await load_accounts(db, heard | counting)
    if unpaid := [each for each in counting if not outcome.keeps_its_count(accounts[each])]:
        await counters.give_back(db, unpaid)
    last = await callbacks.newest(db, heard) if heard else {}
    new = [
        _next_callback(revision, accounts[each], last.get(each), has_settled=has_settled) for each in heard
    ]
    if due := list(filter(None, new)):
        await callbacks.add(db, due)
        await notify.send(db, Topic.CALLBACKS)


def _next_callback(
    revision: Revision, account: LineageAccount, last: Callback | None, *, has_settled: bool
) -> NewCallback | None:
    run = account.newest
    current = revision.project.workflows.get(run.workflow_name)
    if (current or account.workflow).callback is None:
        return None
    result = outcome.result_of(account)
    if last and not has_settled and not _is_news(result, last.result):
        return None
    return NewCallback(
        id=uuid4(),
        lineage_id=run.lineage_id,
        number=last.number + 1 if last else 1,
        workflow_name=run.workflow_name,
        revision=revision.number if current else run.revision,
        defined_as=run.workflow_name if current else run.defined_as,
        result=result,
    )


def _is_news(result: LineageResult, told: LineageResult) -> bool:
    """A run that is under way again is news only if it takes back a success. Its next ending says the rest."""
    was_good = told["final"] or told["status"] == RunStatus.COMPLETED
    return result != told and (result["status"] not in UNFINISHED or was_good)
