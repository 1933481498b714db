"""Workflow liveness."""

from rflow_channels.delivery import PAGERS
from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_journal import runs, workflows
from rflow_monitor.checks.context import CheckContext
from rflow_values.durations import duration_text


async def check_silence(context: CheckContext) -> None:
    db = context.db
    project = context.project
    breaches = {
        incident.workflow_name: incident
        for incident in context.open
        if incident.kind == IncidentKind.LIVENESS
    }
    if not breaches and not any(workflow.liveness for workflow in project.workflows.values()):
        return
    newest = await runs.newest_of_each_workflow(db)
    pagers = [name for name, channel in project.notifications.channels.items() if channel.kind in PAGERS]
    for state in await workflows.list_all(db):
        name = state.name
        last = newest.get(state.name)
        rule = project.workflows[name].liveness if state.declared and not workflows.paused_by(state) else None
        since = max(state.resumed_at, last.created_at) if last else state.resumed_at
        mark = str(last and last.id)
        if breach := breaches.get(name):
            if breach.mark != mark:
                await alerts.resolve(db, [breach])
            elif (
                rule is None or state.resumed_at > breach.opened_at or context.now - since < rule.max_silence
            ):
                await alerts.resolve(db, [breach], only=pagers)
            else:  # a boot starts no breach, but neither does it end one
                continue
        if rule and context.now - max(since, context.booted_at) >= rule.max_silence:
            message = f"workflow {name} has had no run for {duration_text(rule.max_silence)}"
            await alerts.open_incident(
                db,
                project,
                NewIncident(IncidentKind.LIVENESS, name, message, name, "critical", rule.notify, mark),
            )
