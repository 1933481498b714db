"""`runs retry`, for one run or many."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from rflow_admin.changes import amounts, outcomes, rerun
from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.bulk import BulkChange
from rflow_admin.changes.results import RunResult
from rflow_admin.changes.targets import RunChange, expect
from rflow_admin.changes.vetting import Vetting
from rflow_engine.lineages import resume_plan, resuming
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.resume_plan import ResumePlan
from rflow_engine.lineages.resuming import Retry
from rflow_engine.runs import settling
from rflow_engine.runs.endings import Ending
from rflow_engine.sends.calls import describe_rejection
from rflow_journal.documents import DecodedCall
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus

_RETRYABLE = (RunStatus.FAILED, RunStatus.DEAD_LETTER)


@dataclass(frozen=True, slots=True)
class _Prepared:
    run: Run
    retry: Retry | None  # None if its event does not pass `where`
    was_rejected: bool
    tried: list[DecodedCall]


def _prepare(
    cx: Context, account: LineageAccount, run: Run, vetting: Vetting
) -> tuple[_Prepared, ResumePlan]:
    workflow = rerun.current_steps(cx, run, account)
    plan = resume_plan.plan_retry(account, workflow)
    rerun.refuse_renames(account, workflow, plan)
    expect(run, *_RETRYABLE)
    trigger = vetting.trigger_of(run)
    retry = None if trigger is None else Retry.of(account, plan, trigger)
    tried = list(amounts.tried_in(account, plan.may_send).values()) if retry and not cx.will_apply else []
    return _Prepared(run, retry, bool(account.rejected), tried), plan


async def _carry_out(cx: Context, prepared: Sequence[_Prepared]) -> None:
    by_workflow: dict[str, list[Retry]] = {}
    for each in prepared:
        if each.retry:
            by_workflow.setdefault(each.run.workflow_name, []).append(each.retry)
    for name, retries in by_workflow.items():
        await resuming.retry(cx.db, cx.revision, name, retries)
    await settling.settle(
        cx.db, [Ending(each.run, RunStatus.SKIPPED) for each in prepared if each.retry is None]
    )


@dataclass
class RetryRun(RunChange):
    action = "runs.retry"

    paid: Sequence[str] = ()
    unpaid: Sequence[str] = ()

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        self.account = outcomes.with_word(cx, self.account, self.paid, self.unpaid)
        self._prepared, resume = _prepare(cx, self.account, run, await Vetting().read(cx, [self.account]))
        self._may_send = resume.may_send if self._prepared.retry else []
        if self._prepared.retry is None:
            return Plan(f"mark run {run.id} as skipped: its event does not pass `where`")
        warnings = outcomes.describe_word(self.paid, self.unpaid)
        warnings += rerun.warnings_for(
            cx.project.workflows[run.workflow_name], resume, self.account, is_replay=False
        )
        warnings += await rerun.pause_warnings(cx, run.workflow_name)
        summary = f"retry run {run.id} of {run.workflow_name}: {rerun.describe(resume)}"
        return Plan(
            summary,
            warnings,
            rerun.details_of(resume),
            essence=[summary, resume.may_send, cx.revision.number],
        )

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        unpaid = await amounts.unpaid_in(cx, self, self.account, self._may_send)
        return {amounts.MAY_GO: unpaid, amounts.STAYS: amounts.made_in(self.account)}

    async def apply(self, cx: Context) -> RunResult:
        await outcomes.store_word(cx, self.account, [*self.paid, *self.unpaid])
        await _carry_out(cx, [self._prepared])
        return {
            "run_id": self.run_id,
            "status": RunStatus.QUEUED if self._prepared.retry else RunStatus.SKIPPED,
        }


@dataclass
class RetryRuns(BulkChange[_Prepared]):
    action = "runs.retry"
    statuses = _RETRYABLE

    include_rejected: bool = False

    async def read_for(self, cx: Context, accounts: Collection[LineageAccount]) -> None:
        self._vetting = await Vetting().read(cx, accounts)

    def admit(self, cx: Context, account: LineageAccount) -> _Prepared:
        prepared, resume = _prepare(cx, account, account.newest, self._vetting)
        for why in account.flags:
            raise wrong_state(f"it is flagged, so it must be retried by itself: {why}")
        for entry in account.rejected:
            if entry.rejection and entry.step_id in resume.to_run and not self.include_rejected:
                raise wrong_state(
                    f"step {entry.key} was {describe_rejection(entry.rejection)}. --include-rejected takes it too."
                )
        return prepared

    async def plan(self, cx: Context) -> Plan:
        plan = await self.sort_runs(cx, "retry")
        if any(cx.project.workflows[name].sends for name in {each.run.workflow_name for each in self.taken}):
            plan.warnings.append("these runs may SEND transactions")
        if rejected := sum(each.was_rejected for each in self.taken):
            plan.warnings.append(f"{rejected} of them were REJECTED before, and go back to the approvers")
        for name in sorted({each.run.workflow_name for each in self.taken}):
            plan.warnings.extend(await rerun.pause_warnings(cx, name))
        return plan

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        return {amounts.MAY_GO: [call for each in self.taken for call in each.tried]}

    async def apply_to(self, cx: Context, taken: Sequence[_Prepared]) -> None:
        await _carry_out(cx, taken)
