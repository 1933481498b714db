"""`workflow pause` and `workflow resume`."""

from collections.abc import Sequence

from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import PauseResult
from rflow_admin.changes.targets import Release, WorkflowChange
from rflow_admin.queues import Queue
from rflow_engine.lineages.account import LineageAccount, load_flagged
from rflow_engine.workflows import pausing
from rflow_journal.statuses import CircuitState


class Pause(WorkflowChange):
    action = "workflow.pause"
    queue = Queue.STOP

    async def plan(self, cx: Context) -> Plan:
        if (await self.lock_workflow(cx)).paused_by_operator:
            raise wrong_state(f"{self.workflow} is already paused")
        summary = (
            f"pause {self.workflow}: its runs stop at their next step, and sends in flight are seen through"
        )
        declared = cx.project.workflows.get(self.workflow)
        skips = declared and declared.trigger.facts.is_lost_in_pause
        return Plan(summary, ["triggers that fall in the pause are skipped for good"] if skips else [])

    async def apply(self, cx: Context) -> PauseResult:
        await pausing.pause(cx.db, self.workflow)
        return {"paused_by": "operator"}


class Resume(Release):
    action = "workflow.resume"

    async def plan(self, cx: Context) -> Plan:
        state = await self.lock_workflow(cx)
        self._is_tripped = state.circuit_state != CircuitState.CLOSED
        breaker = (
            [f"its breaker is {state.circuit_state}, and only `circuit reset` lifts that"]
            if self._is_tripped
            else []
        )
        causes = [
            cause
            for cause, holds in (("operator", state.paused_by_operator), ("halt", state.paused_by_halt))
            if holds
        ]
        if not causes:
            raise wrong_state(
                "; ".join([f"{self.workflow} is not paused by an operator or a halt", *breaker])
            )
        flagged = await load_flagged(cx.db, self.workflow)
        return Plan(
            f"resume {self.workflow}, paused by {' and '.join(causes)}: held runs and missed events go ahead",
            breaker + _flag_warnings(flagged),
            {"flagged": [account.newest.id for account in flagged]},
        )

    async def apply(self, cx: Context) -> PauseResult:
        await pausing.resume(cx.db, self.workflow)
        return {"paused_by": "circuit_breaker" if self._is_tripped else None}


def _flag_warnings(flagged: Sequence[LineageAccount]) -> list[str]:
    warnings = [f"run {account.newest.id} is flagged: {'; '.join(account.flags)}" for account in flagged]
    if flagged:
        warnings.append("a request that has come back under another transaction hash will be PAID AGAIN")
    return warnings
