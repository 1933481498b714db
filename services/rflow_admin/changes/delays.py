"""`delays wake`."""

from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import WakeResult
from rflow_admin.changes.targets import RunChange
from rflow_admin.views.waiting_for import end_of_delay
from rflow_journal import notify, run_transitions
from rflow_journal.base import now
from rflow_journal.notify import Topic
from rflow_journal.statuses import RunStatus


class WakeDelay(RunChange):
    action = "delays.wake"

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx, RunStatus.WAITING_DELAY)
        if run.due_at is None or run.due_at <= await now(cx.db):
            raise wrong_state(
                f"run {run.id} is already due. If it does not go on, see whether an executor is running."
            )
        assert run.progress is not None
        where = f"run {run.id} of {run.workflow_name} at step {run.progress['step']}"
        return Plan(f"resume {where} now, and not at {end_of_delay(run)}", ["the steps after it run at once"])

    async def apply(self, cx: Context) -> WakeResult:
        await run_transitions.cut_delay_short(cx.db, self.run)
        await notify.send(cx.db, Topic.RUNS)
        return {"run_id": self.run_id}
