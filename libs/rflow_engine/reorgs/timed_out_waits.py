"""Waits whose time-out a reorg has put in question. The caller holds their workflows' locks."""

from collections.abc import Sequence

from rflow_engine.lineages.account import load_accounts
from rflow_engine.reorgs import restarts
from rflow_engine.results import publishing
from rflow_engine.workflows import definitions
from rflow_journal import waits
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus
from rflow_journal.waits import Wait


async def check_again(db: Connection, chain_id: int, ancestor: int) -> None:
    """Opens again each wait that a block above the ancestor timed out. Its lineage takes no nonce meanwhile."""
    found = await waits.timed_out_above(db, chain_id, ancestor)
    if not found:
        return
    accounts = await load_accounts(db, {wait.lineage_id for wait in found}, lock=True)
    made = await waits.of_runs(db, [run.id for account in accounts.values() for run in account.history.runs])
    # A step that has waited again since has seen the same blocks through its new wait.
    newest = {
        (wait.lineage_id, wait.step_key): wait.id
        for wait in sorted((wait for own in made.values() for wait in own), key=lambda wait: wait.seq)
    }
    is_over = (RunStatus.ORPHANED, RunStatus.SUPERSEDED)
    live = {
        wait.id
        for wait in found
        if newest[wait.lineage_id, wait.step_key] == wait.id
        if not (accounts[wait.lineage_id].closure or accounts[wait.lineage_id].newest.status in is_over)
    }
    await waits.check_again(db, live, ancestor)
    await waits.stop_watching(db, [wait.id for wait in found if wait.id not in live])


async def note_late_logs(db: Connection, matched: Sequence[Wait]) -> None:
    """Acts on waits that had timed out, and have found their logs on the new fork."""
    project = (await definitions.load(db)).project
    await waits.stop_watching(db, [wait.id for wait in matched])
    for wait in matched:
        account = (await load_accounts(db, [wait.lineage_id], lock=True))[wait.lineage_id]
        what = f"a reorg replaced the block that timed step {wait.step_key} out, and its log came in time after all"
        await restarts.note_changed_step(db, project, account.newest, wait.step_key, wait.step_key, what)
    await publishing.note_changed(db, {wait.lineage_id for wait in matched})
