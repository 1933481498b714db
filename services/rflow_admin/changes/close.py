"""`runs close`, for one run or many: a lineage was settled outside rflow, and nothing may act on it again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_admin.changes import amounts
from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.bulk import BulkChange
from rflow_admin.changes.cancel import dismissal
from rflow_admin.changes.results import RunResult
from rflow_admin.changes.targets import RunChange, ended_by_operator, expect_newest
from rflow_engine.lineages.account import LineageAccount, load_flagged
from rflow_engine.lineages.entries import State
from rflow_engine.results import publishing
from rflow_engine.runs import settling
from rflow_engine.runs.endings import Ending
from rflow_engine.workflows import upgrading
from rflow_journal import lineage_notes, runs
from rflow_journal.documents import DecodedCall
from rflow_journal.runs import Run
from rflow_journal.statuses import UNFINISHED, RunStatus

_FOR_GOOD = "no retry, replay, rollback or returning log will act on it again. This cannot be taken back"


class CloseRun(RunChange):
    action = "runs.close"

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        expect_newest(run, self.account)
        _refuse_if_closed(self.account)
        _refuse_during_upgrade(cx)
        warnings = [_FOR_GOOD, *(f"this clears its flag: {why}" for why in self.account.flags)]
        doubtful = [entry.key for entry in self.account.in_state(State.NO_EFFECT)]
        if sent := [entry.key for entry in self.account.live_sends if entry.key not in doubtful]:
            warnings.append(f"already sent, and left as it is: {', '.join(sent[:20])}")
        if doubtful:
            warnings.append(
                f"until their blocks are final, a reorg could make these PAY: {', '.join(doubtful[:20])}"
            )
        summary = (
            f"close run {run.id} of {run.workflow_name}, which is {run.status}, as settled outside rflow"
        )
        return Plan(summary, warnings, essence=warnings)

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        unpaid = await amounts.unpaid_in(cx, self, self.account)
        return {"rflow will never send": unpaid, amounts.STAYS: amounts.made_in(self.account)}

    async def apply(self, cx: Context) -> RunResult:
        endings = await _close(cx, [self.run])
        return {"run_id": self.run_id, "status": endings[0].status if endings else self.run.status}


@dataclass
class CloseRuns(BulkChange[Run]):
    action = "runs.close"
    statuses = tuple(RunStatus)

    flagged: bool = False

    async def only(self, cx: Context) -> Collection[UUID] | None:
        if not self.flagged:
            return None
        return [account.newest.id for account in await load_flagged(cx.db, self.workflow)]

    def admit(self, cx: Context, account: LineageAccount) -> Run:
        _refuse_if_closed(account)
        return account.newest

    async def plan(self, cx: Context) -> Plan:
        _refuse_during_upgrade(cx)
        plan = await self.sort_runs(cx, "close")
        plan.warnings.append(f"for each, {_FOR_GOOD}")
        if unfinished := sum(run.status in UNFINISHED for run in self.taken):
            plan.warnings.append(f"{unfinished} of them are unfinished, and will be CANCELLED")
        return plan

    async def apply_to(self, cx: Context, taken: Sequence[Run]) -> None:
        # Closing does not rewrite a settled run's row, so a rival change would not conflict without this.
        await runs.lock_unread(cx.db, [run.id for run in taken if run.settled_at])
        await _close(cx, taken)


def _refuse_if_closed(account: LineageAccount) -> None:
    if account.closure and not account.flags:  # a reorg can still change a send of one that is closed
        raise wrong_state(f"run {account.newest.id} is already closed")


def _refuse_during_upgrade(cx: Context) -> None:
    if cx.older_services:
        raise wrong_state(upgrading.refusal(cx.older_services, "a closed run"))


async def _close(cx: Context, found: Sequence[Run]) -> list[Ending]:
    """The endings that it made, after closing the runs' lineages. Only the unfinished and dead letters get one."""
    endings = [ended_by_operator(cx, run, RunStatus.CANCELLED) for run in found if run.status in UNFINISHED]
    endings += [dismissal(cx, run) for run in found if run.status == RunStatus.DEAD_LETTER]
    # First, so that the callback of each ending already says that it is final.
    await lineage_notes.close(cx.db, [run.lineage_id for run in found], cx.actor.name, cx.reason or "")
    await settling.settle(cx.db, endings)
    await publishing.note_changed(cx.db, [run.lineage_id for run in found])
    return endings
