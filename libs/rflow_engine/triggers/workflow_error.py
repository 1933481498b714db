"""Firing the workflows that watch for others' failures."""

from collections.abc import Sequence

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_engine.runs import claims
from rflow_engine.runs.endings import Ending
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import workflows
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus
from rflow_project.models.trigger import FailureTrigger
from rflow_project.triggers import TRIGGERS


def is_watchers_run(ending: Ending) -> bool:
    """Whether the run was itself started by a failure."""
    return issubclass(TRIGGERS[ending.run.trigger_kind], FailureTrigger)


async def alert(db: Connection, revision: Revision, endings: Sequence[Ending]) -> list[Ending]:
    """The endings that follow from claiming watchers' runs for the failures among these."""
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
        trigger = project.workflows[name].trigger
        assert isinstance(trigger, FailureTrigger)
        watched = [ending for ending in failures if trigger.hears(ending.run.workflow_name, ending.heard_as)]
        if watched:
            further += (
                await claims.claim(db, revision, state, [_firing(ending) for ending in watched])
            ).endings
    return further


def _firing(ending: Ending) -> Firing:
    run = ending.run
    error = ending.error
    failed = {
        "workflow": run.workflow_name,
        "run_id": str(run.id),
        "step_id": error and error["step_id"],
        "status": ending.status,
    }
    # A run that failed has used its key, and that its rollback failed too is news.
    is_second = ending.rollback and ending.rollback.from_status in (RunStatus.FAILED, RunStatus.DEAD_LETTER)
    return Firing(f"wferr:{run.id}{':rollback' if is_second else ''}", {"failed": {**failed, "error": error}})
