"""`runs retry`, for one run or many."""

from dataclasses import asdict, dataclass
from typing import Any

from rflow_admin.changes import rerun
from rflow_admin.changes.base import Context, Plan
from rflow_admin.changes.results import BulkResult, RunResult
from rflow_admin.changes.targets import BulkChange, RunChange, expect
from rflow_engine.lineages import resume_plan, resuming
from rflow_engine.lineages.history import History
from rflow_engine.lineages.resume_plan import ResumePlan
from rflow_engine.runs import settling
from rflow_engine.runs.endings import Ending
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus

_RETRYABLE = (RunStatus.FAILED, RunStatus.DEAD_LETTER)


@dataclass(frozen=True)
class _Retry:
    history: History
    resume: ResumePlan
    trigger: dict[str, Any] | None


async def _prepare(cx: Context, run: Run, history: History) -> _Retry:
    workflow = await rerun.current_steps(cx, run, history)
    expect(run, *_RETRYABLE)
    resume = resume_plan.plan_resume(
        workflow, history.attempts[run.id], run.error["step_id"] if run.error else None
    )
    return _Retry(history, resume, await rerun.vetted_trigger(cx, run, history, workflow))


async def _carry_out(cx: Context, retries: list[_Retry]) -> None:
    by_workflow: dict[str, list[tuple[History, ResumePlan]]] = {}
    for retry in retries:
        run = retry.history.newest
        entry = (retry.history, retry.resume)
        if retry.trigger == run.trigger:
            by_workflow.setdefault(run.workflow_name, []).append(entry)
        elif retry.trigger is not None:
            await resuming.retry(cx.db, cx.revision, run.workflow_name, [entry], trigger=retry.trigger)
    for name, entries in by_workflow.items():
        await resuming.retry(cx.db, cx.revision, name, entries)
    await settling.settle(
        cx.db, [Ending(retry.history.newest, RunStatus.SKIPPED) for retry in retries if retry.trigger is None]
    )


class RetryRun(RunChange):
    action = "runs.retry"

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        self._retry = retry = await _prepare(cx, run, self.history)
        if retry.trigger is None:
            return Plan(f"mark run {run.id} as skipped: its event does not pass `where`")
        warnings = rerun.warnings_for(cx.project.workflows[run.workflow_name], retry.resume, self.history)
        summary = f"retry run {run.id} of {run.workflow_name}: {rerun.describe(retry.resume)}"
        return Plan(summary, warnings, asdict(retry.resume), essence=[summary, cx.revision.number])

    async def apply(self, cx: Context) -> RunResult:
        await _carry_out(cx, [self._retry])
        return {
            "run_id": self.run_id,
            "status": RunStatus.SKIPPED if self._retry.trigger is None else RunStatus.QUEUED,
        }


class RetryRuns(BulkChange):
    action = "runs.retry"
    statuses = _RETRYABLE

    async def admit(self, cx: Context, run: Run, history: History) -> None:
        self._retries.append(await _prepare(cx, run, history))

    async def plan(self, cx: Context) -> Plan:
        self._retries: list[_Retry] = []
        plan = await self.sort_runs(cx, "retry")
        if any(cx.project.workflows[run.workflow_name].sends for run in self.taken):
            plan.warnings.append("these runs may SEND transactions")
        return plan

    async def apply(self, cx: Context) -> BulkResult:
        await _carry_out(cx, self._retries)
        return self.result
