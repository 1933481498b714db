"""`runs replay`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rflow_admin.changes import amounts, rerun
from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import ReplayResult
from rflow_admin.changes.targets import RunChange
from rflow_admin.changes.vetting import Vetting
from rflow_admin.views.checkpoints import find_checkpoint
from rflow_engine.lineages import resume_plan, resuming
from rflow_journal.documents import DecodedCall, ReplayOrigin
from rflow_runtime.secrets import redact


@dataclass
class ReplayRun(RunChange):
    action = "runs.replay"

    from_checkpoint_id: str | None
    metadata: Any

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        account = self.account
        workflow = rerun.current_steps(cx, run, account)
        start = (
            find_checkpoint(run, account.record, self.from_checkpoint_id) if self.from_checkpoint_id else 0
        )
        trigger = (await Vetting().read(cx, [account])).trigger_of(run)
        if trigger is None:
            raise wrong_state(
                f"the event of run {run.id} does not pass `where`. `runs retry` marks it as skipped."
            )
        self._trigger = trigger
        resume = resume_plan.plan_replay(account, workflow, start)
        self._resume = resume
        rerun.refuse_renames(account, workflow, resume)
        summary = f"replay run {run.id} of {run.workflow_name} as a new run: {rerun.describe(resume)}"
        return Plan(
            summary,
            rerun.warnings_for(workflow, resume, account, is_replay=True)
            + await rerun.pause_warnings(cx, run.workflow_name),
            rerun.details_of(resume),
            essence=[summary, resume.may_send, cx.revision.number],
        )

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        unpaid = await amounts.unpaid_in(cx, self, self.account, self._resume.may_send)
        return {amounts.MAY_GO: unpaid, amounts.STAYS: amounts.made_in(self.account)}

    async def apply(self, cx: Context) -> ReplayResult:
        origin = ReplayOrigin(from_checkpoint_id=self.from_checkpoint_id, metadata=redact(self.metadata))
        new_id = await resuming.replay(cx.db, cx.revision, self.account, self._resume, self._trigger, origin)
        return {
            "new_run_id": new_id,
            "parent_run_id": self.run_id,
            "from_checkpoint_id": self.from_checkpoint_id,
        }
