"""`circuit reset` and `circuit set`."""

from dataclasses import dataclass

from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import CircuitResetResult, CircuitSetResult
from rflow_admin.changes.targets import Release, WorkflowChange
from rflow_admin.views.workflows import circuit_view
from rflow_engine.workflows import breaker
from rflow_journal import workflows
from rflow_journal.base import now
from rflow_journal.documents import CircuitOverride
from rflow_journal.statuses import CircuitState


class ResetCircuit(Release):
    action = "circuit.reset"

    async def plan(self, cx: Context) -> Plan:
        state = await self.lock_workflow(cx)
        if state.circuit_state == CircuitState.CLOSED:
            raise wrong_state(f"the breaker of {self.workflow} is already closed")
        cause = workflows.paused_by(state)
        self._still = None if cause == "circuit_breaker" else cause
        warning = f"it stays paused by {cause}" if self._still else "held runs and missed events go ahead"
        return Plan(f"close the breaker of {self.workflow}, and forget its failures", [warning])

    async def apply(self, cx: Context) -> CircuitResetResult:
        await breaker.close(cx.db, self.workflow)
        return {"state": CircuitState.CLOSED, "paused_by": self._still}


@dataclass
class ConfigureCircuit(WorkflowChange):
    action = "circuit.set"

    settings: CircuitOverride

    async def plan(self, cx: Context) -> Plan:
        state = await self.lock_workflow(cx)
        before = state.circuit_override or CircuitOverride()
        self._override = before | self.settings
        if not state.declared:
            raise wrong_state(f"{self.workflow} is no longer in the project file")
        if self._override == before:
            raise wrong_state(f"the breaker of {self.workflow} already has these settings")
        warnings = ["this overrides the file until the workflow's circuit_breaker is next edited"]
        if self.settings.get("enabled") is False and state.circuit_state != CircuitState.CLOSED:
            warnings.append(
                "the breaker is not closed: disabling it lets held runs and missed events go ahead"
            )
        elif not self.settings.get("enabled", breaker.settings_of(cx.project, state).enabled):
            warnings.append("the breaker is disabled, so no failure will open it")
        changes = ", ".join(f"{name}={str(value).lower()}" for name, value in self.settings.items())
        return Plan(f"set the breaker of {self.workflow}: {changes}", warnings)

    async def apply(self, cx: Context) -> CircuitSetResult:
        await workflows.change(cx.db, self.workflow, circuit_override=self._override)
        await breaker.close_if_disabled(cx.db, cx.project, self.workflow)
        view = circuit_view(cx.project, await self.lock_workflow(cx), await now(cx.db))
        return {"state": view.state, "settings": view.settings}
