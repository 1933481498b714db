"""`runs retry`, for one run or many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rflow_admin.changes import outcomes, rerun
from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import BulkResult, RunResult
from rflow_admin.changes.targets import BulkChange, RunChange, expect
from rflow_engine.lineages import resume_plan, resuming
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.resume_plan import ResumePlan
from rflow_engine.runs import settling
from rflow_engine.runs.endings import Ending
from rflow_engine.sends.calls import describe_rejection
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus

_RETRYABLE = (RunStatus.FAILED, RunStatus.DEAD_LETTER)


@dataclass(frozen=True)
class _Retry:
    account: LineageAccount
    resume: ResumePlan
    trigger: dict[str, Any] | None


async def _prepare(cx: Context, run: Run, account: LineageAccount) -> _Retry:
    workflow = await rerun.current_steps(cx, run, account)
    plan = resume_plan.plan_retry(account, workflow)
    rerun.refuse_renames(account, workflow, plan)
    expect(run, *_RETRYABLE)
    return _Retry(account, plan, await rerun.vetted_trigger(cx, run, account, workflow))


async def _carry_out(cx: Context, retries: list[_Retry]) -> None:
    by_workflow: dict[str, list[tuple[LineageAccount, ResumePlan]]] = {}
    for retry in retries:
        run = retry.account.newest
        entry = (retry.account, retry.resume)
        if retry.trigger == run.trigger:
            by_workflow.setdefault(run.workflow_name, []).append(entry)
        elif retry.trigger is not None:
            await resuming.retry(cx.db, cx.revision, run.workflow_name, [entry], trigger=retry.trigger)
    for name, entries in by_workflow.items():
        await resuming.retry(cx.db, cx.revision, name, entries)
    await settling.settle(
        cx.db, [Ending(retry.account.newest, RunStatus.SKIPPED) for retry in retries if retry.trigger is None]
    )


@dataclass
class RetryRun(RunChange):
    action = "runs.retry"

    paid: Sequence[str] = ()
    unpaid: Sequence[str] = ()

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        retry = await _prepare(cx, run, outcomes.with_word(cx, self.account, self.paid, self.unpaid))
        self._retry = retry
        if retry.trigger is None:
            return Plan(f"mark run {run.id} as skipped: its event does not pass `where`")
        warnings = outcomes.describe_word(self.paid, self.unpaid)
        warnings += rerun.warnings_for(
            cx.project.workflows[run.workflow_name], retry.resume, retry.account, is_replay=False
        )
        summary = f"retry run {run.id} of {run.workflow_name}: {rerun.describe(retry.resume)}"
        return Plan(
            summary,
            warnings,
            rerun.details_of(retry.resume),
            essence=[summary, retry.resume.may_send, cx.revision.number],
        )

    async def apply(self, cx: Context) -> RunResult:
        await outcomes.store_word(cx, self._retry.account, [*self.paid, *self.unpaid])
        await _carry_out(cx, [self._retry])
        return {
            "run_id": self.run_id,
            "status": RunStatus.SKIPPED if self._retry.trigger is None else RunStatus.QUEUED,
        }


@dataclass
class RetryRuns(BulkChange):
    action = "runs.retry"
    statuses = _RETRYABLE

    include_rejected: bool = False

    async def admit(self, cx: Context, run: Run, account: LineageAccount) -> None:
        retry = await _prepare(cx, run, account)
        for why in account.flags:
            raise wrong_state(f"it is flagged, so it must be retried by itself: {why}")
        for entry in account.rejected:
            if entry.rejection and entry.step_id in retry.resume.to_run and not self.include_rejected:
                raise wrong_state(
                    f"step {entry.key} was {describe_rejection(entry.rejection)}. --include-rejected takes it too."
                )
        self._retries.append(retry)

    async def plan(self, cx: Context) -> Plan:
        self._retries: list[_Retry] = []
        plan = await self.sort_runs(cx, "retry")
        if any(cx.project.workflows[run.workflow_name].sends for run in self.taken):
            plan.warnings.append("these runs may SEND transactions")
        if rejected := sum(bool(retry.account.rejected) for retry in self._retries):
            plan.warnings.append(f"{rejected} of them were REJECTED before, and go back to the approvers")
        return plan

    async def apply(self, cx: Context) -> BulkResult:
        await _carry_out(cx, self._retries)
        return self.result
