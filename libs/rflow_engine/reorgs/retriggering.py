"""What the claim gate makes of a trigger that a reorg has brought back, perhaps with other values."""

from dataclasses import dataclass
from typing import Any

from rflow_chain.records import Log
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.triggers import firings, judging
from rflow_engine.triggers.activity import source_of
from rflow_engine.triggers.firings import Firing
from rflow_engine.triggers.sources import LogSource
from rflow_journal.base import Connection, now
from rflow_journal.documents import ErrorRecord
from rflow_journal.runs import Run
from rflow_journal.statuses import RunStatus
from rflow_project.models.binding import bound
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue

_PLACE = ("block_number", "block_hash", "tx_index", "log_index")


@dataclass(frozen=True)
class Retriggered:
    trigger: dict[str, Any]
    ends_as: RunStatus | None = None
    error: ErrorRecord | None = None

    def says_otherwise(self, run: Run) -> bool:
        """Whether more has changed than where it is."""
        return any(
            value != run.trigger.get(name) for name, value in self.trigger.items() if name not in _PLACE
        )


async def retrigger(db: Connection, project: Project, workflow: Workflow, run: Run, log: Log) -> Retriggered:
    """The run's trigger with the log's new values, and how the run ends if the claim gate would not let those in."""
    trigger = run.trigger
    try:
        firing = await _firing(db, project, workflow, run, log)
        if firing is None:
            return Retriggered(trigger, RunStatus.SKIPPED)
        trigger = firing.trigger
        error = (
            error_record(ErrorKind.UNDECODABLE, firing.undecodable) if firing.undecodable else firing.held_for
        )
        if error:
            return Retriggered(trigger, RunStatus.DEAD_LETTER, error)
        firing.combinations = [run.matrix or {}]
        scope = await judging.scope_for(db, project, workflow, await now(db), [firing])
        passes = firings.passes_filter(workflow, {**scope, "trigger": trigger, "matrix": run.matrix or {}})
    except BadValue as failure:
        return Retriggered(trigger, RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(failure)))
    return Retriggered(trigger, None if passes else RunStatus.SKIPPED)


async def _firing(db: Connection, project: Project, workflow: Workflow, run: Run, log: Log) -> Firing | None:
    form = bound(workflow.trigger, run.matrix)
    if activity := source_of(project, form):
        return await activity.heard_again(db, run.trigger_key, log)
    assert form.heard_event is not None
    source = LogSource.of(project, form.heard_event)
    try:
        if not source.event.fits(log.topics):
            raise BadValue(f"the log that came back is no {source.event.name}")
        return Firing(run.trigger_key, source.describe(log, source.event.decode(log.topics, log.data)))
    except BadValue as error:
        return Firing(run.trigger_key, source.describe(log, None), str(error))
