"""`waits cancel`."""

from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import RunResult
from rflow_admin.changes.targets import RunChange, ended_by_operator
from rflow_admin.views.parked import scan_lag
from rflow_admin.views.waiting_for import awaited_signal
from rflow_engine.runs import settling
from rflow_journal import waits
from rflow_journal.statuses import RunStatus, WaitStatus


class CancelWait(RunChange):
    action = "waits.cancel"

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx, RunStatus.WAITING_EVENT)
        warnings = ["no on_failure, watcher or breaker will react, so nothing is refunded"]
        if name := awaited_signal(run):
            return Plan(
                f"fail run {run.id} of {run.workflow_name}, which waits for the signal {name}", warnings
            )
        found = (await waits.of_runs(cx.db, [run.id])).get(run.id, ())
        if (wait := next((wait for wait in found if wait.status == WaitStatus.OPEN), None)) is None:
            raise wrong_state(f"the wait of run {run.id} has just ended, and the run is about to go on")
        if lag := await scan_lag(cx.db, wait):
            warnings.insert(0, lag)
        summary = f"fail run {run.id} of {run.workflow_name}, whose step {wait.step_key} waits for {wait.event['name']}"
        return Plan(summary, warnings, essence=wait.id)

    async def apply(self, cx: Context) -> RunResult:
        await settling.settle(cx.db, [ended_by_operator(cx, self.run, RunStatus.FAILED)])
        return {"run_id": self.run_id, "status": RunStatus.FAILED}
