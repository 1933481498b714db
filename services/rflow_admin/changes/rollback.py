"""`runs rollback`."""

from dataclasses import dataclass
from typing import Any

from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import RollbackResult
from rflow_admin.changes.targets import RunChange, expect_settled_and_newest
from rflow_admin.problems import ApiError, Code
from rflow_engine.lineages import rolling_back, step_keys
from rflow_engine.runs.scope import outputs_of
from rflow_engine.workflows import definitions
from rflow_journal.base import now
from rflow_journal.rollbacks import RollbackRequest
from rflow_journal.runs import Run
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_runtime.secrets import redact
from rflow_values.durations import duration_text


@dataclass
class RollBack(RunChange):
    action = "runs.rollback"

    metadata: Any
    allow_partial: bool

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        expect_settled_and_newest(run, self.history)
        if run.status == RunStatus.ROLLED_BACK:
            raise wrong_state(f"run {run.id} is already rolled back")
        earlier = [
            asked
            for asked in self.history.rollbacks
            if asked.run_id == run.id and asked.status != RunStatus.DEAD_LETTER
        ]
        if not earlier:
            await _check_window(cx, run)
        found = await rolling_back.load_plan(cx.db, self.history)
        self._is_partial = self.allow_partial or any(asked.allow_partial for asked in earlier)
        if found.irreversible and not self._is_partial:
            raise ApiError(
                Code.IRREVERSIBLE_STEP, f"{found.obstacles}. With allow_partial the rest is undone."
            )
        done = outputs_of(self.history.attempts[run.id])
        left = [
            undo
            for undo in found.undos
            if any(
                step_keys.undo_key(undo.done.step_key, task.id) not in done
                for task in undo.step.compensate or ()
            )
        ]
        keys = [undo.done.step_key for undo in left]
        warnings = [f"this CANNOT be undone: {found.obstacles}"] if found.irreversible else []
        if any(task.is_send for undo in left for task in undo.step.compensate or ()):
            warnings.append("the compensations will SEND transactions")
        if found.uncompensated:
            warnings.append(
                f"these calls have no compensate, and stay as they are: {', '.join(found.uncompensated[:20])}"
            )
        listed = ", ".join(keys[:20]) + (f" and {len(keys) - 20} more" if len(keys) > 20 else "")
        details = {"compensate": keys, "irreversible": list(found.irreversible)}
        return Plan(
            f"roll back run {run.id} of {run.workflow_name}: compensate {listed or 'nothing'}",
            warnings,
            details,
        )

    async def apply(self, cx: Context) -> RollbackResult:
        request = RollbackRequest(
            RollbackCause.OPERATOR, cx.reason, cx.actor.name, redact(self.metadata), self._is_partial
        )
        await rolling_back.begin(cx.db, self.run, request)
        return {"status": RunStatus.ROLLING_BACK, "checkpoint_restored": False, "reversed_at": None}


async def _check_window(cx: Context, run: Run) -> None:
    workflow = cx.project.workflows.get(run.workflow_name) or await definitions.workflow_at(
        cx.db, run.revision, run.defined_as
    )
    window = workflow.rollback_window
    if window == "never":
        raise ApiError(Code.ROLLBACK_WINDOW_EXPIRED, f"the rollback_window of {run.workflow_name} is never")
    if window != "unlimited" and run.settled_at + window < await now(cx.db):
        detail = f"run {run.id} settled more than {duration_text(window)} ago, which is its workflow's rollback_window"
        raise ApiError(Code.ROLLBACK_WINDOW_EXPIRED, detail)
