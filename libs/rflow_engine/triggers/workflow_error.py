"""`workflow_error` triggers."""

from collections.abc import Sequence

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_engine.runs import claims
from rflow_engine.runs.claims import Firing
from rflow_engine.runs.endings import Ending
from rflow_engine.workflows.definitions import Revision
from rflow_journal import workflows
from rflow_journal.base import Connection
from rflow_journal.runs import RunStatus


def is_watchers_run(ending: Ending) -> bool:
    return ending.run.trigger_kind == "workflow_error"


async def alert(db: Connection, revision: Revision, endings: Sequence[Ending]) -> list[Ending]:
    """Claims watchers' runs for the failures among these. Returns the endings that this leads to."""
    project = revision.project
    for ending in filter(is_watchers_run, endings):
        name = ending.run.workflow_name
        if ending.heard_as and ending.error:
            message = f"the watcher {name} failed in run {ending.run.id}: {ending.error['message']}"
            await alerts.open_incident(db, project, NewIncident(IncidentKind.WATCHER, name, message, name))
        elif ending.status == RunStatus.COMPLETED:
            await alerts.resolve_for(db, name, IncidentKind.WATCHER)
    failures = [ending for ending in endings if ending.heard_as and not is_watchers_run(ending)]
    further: list[Ending] = []
    for name, state in (await workflows.lock(db, [], with_watchers=True)).items() if failures else ():
        trigger = project.workflows[name].trigger.workflow_error
        assert trigger is not None
        watched = [
            e for e in failures if trigger.watches(e.run.workflow_name) and e.heard_as & set(trigger.on)
        ]
        if watched:
            further += (
                await claims.claim(db, revision, state, [_firing(ending) for ending in watched])
            ).endings
    return further


def _firing(ending: Ending) -> Firing:
    run = ending.run
    error = ending.error or {}
    failed = {
        "workflow": run.workflow_name,
        "run_id": str(run.id),
        "step_id": error["step_id"],
        "status": ending.status,
    }
    # A run that failed has used its key, and that its rollback failed too is news.
    is_second = ending.rollback and ending.rollback.from_status in (RunStatus.FAILED, RunStatus.DEAD_LETTER)
    return Firing(f"wferr:{run.id}{':rollback' if is_second else ''}", {"failed": {**failed, "error": error}})
