"""The claim gate: one trigger, one run for each combination of the matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_engine.runs import concurrency
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers import returned_logs
from rflow_engine.triggers.firings import Firing, passes_filter, trigger_key
from rflow_engine.workflows import pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import accounts, notify, runs, source_logs
from rflow_journal.base import Connection, now
from rflow_journal.documents import ErrorRecord
from rflow_journal.notify import Topic
from rflow_journal.runs import NewRun
from rflow_journal.source_logs import NewSourceLog
from rflow_journal.statuses import RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue


@dataclass
class Claims:
    new: list[UUID] = field(default_factory=list)
    # Where a pause stopped the claiming. This firing and those after it were not looked at.
    held_from: Firing | None = None
    # Runs that must now be settled: broken from the start, skipped, or superseded.
    endings: list[Ending] = field(default_factory=list)


@dataclass(slots=True)
class _Admitted:
    concurrency_key: str | None


@dataclass(slots=True)
class _Stopped:
    """A run that is made only to be ended."""

    status: RunStatus
    error: ErrorRecord | None


async def claim(
    db: Connection, revision: Revision, state: WorkflowState, firings: Sequence[Firing]
) -> Claims:
    """The runs that were made for firings which had none.

    The caller holds the workflow's lock, and settles the endings.
    """
    workflow = revision.project.workflows[state.name]
    identities = [firing.identity for firing in firings]
    taken = {identity for identity, _ in await runs.claimed(db, state.name, identities)}
    room = await pausing.room_for_triggers(db, state)
    moment = await now(db)
    addresses = await accounts.signer_addresses(db) if "signers" in workflow.names_used_when_claiming else {}
    scope = project_scope(revision.project, addresses, moment)

    paid = await returned_logs.paid_by_removed(db, firings) if workflow.sends else {}

    claims = Claims()
    new_runs: list[NewRun] = []
    new_logs: list[NewSourceLog] = []
    stopped: dict[UUID, _Stopped] = {}
    for firing in firings:
        if firing.identity in taken:
            continue
        if room <= 0:
            claims.held_from = firing
            break
        taken.add(firing.identity)
        before = len(new_runs)
        for matrix in firing.combinations or workflow.combinations:
            verdict = _judge(workflow, firing, {**scope, "trigger": firing.trigger, "matrix": matrix}, moment)
            if verdict is None:
                continue
            if why := paid.get(firing.identity):
                verdict = _Stopped(RunStatus.SKIPPED, error_record(ErrorKind.REORG, why))
            run = _new_run(revision, state.name, firing, matrix, verdict, moment)
            new_runs.append(run)
            if isinstance(verdict, _Stopped):
                stopped[run.id] = verdict
            if firing.source_log:
                new_logs.append(source_logs.held_by(firing.source_log, run.id))
        if len(new_runs) > before:
            room -= 1
    if not new_runs:
        return claims

    await runs.add(db, new_runs)
    await source_logs.add(db, new_logs)
    claims.new = [run.id for run in new_runs]
    if stopped:
        locked = await runs.lock(db, stopped)
        claims.endings = [
            Ending(run, stopped[run.id].status, stopped[run.id].error) for run in locked.values()
        ]
    if workflow.concurrency:
        claims.endings += await concurrency.arbitrate(db, state.name, workflow.concurrency, new_runs)
    await pausing.choose_trial(db, state)
    await notify.send(db, Topic.RUNS)
    return claims


def _judge(
    workflow: Workflow, firing: Firing, scope: dict[str, Any], moment: datetime
) -> _Admitted | _Stopped | None:
    """What becomes of a firing for one combination. None if its `where` does not hold, and it gets no run."""
    if firing.undecodable:
        return _Stopped(RunStatus.DEAD_LETTER, error_record(ErrorKind.UNDECODABLE, firing.undecodable))
    try:
        if not passes_filter(workflow, scope):
            return None
        if firing.stale_at and firing.stale_at < moment:
            return _Stopped(RunStatus.SKIPPED, None)
        return _Admitted(concurrency.key_of(workflow, scope))
    except BadValue as error:
        return _Stopped(RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(error)))


def _new_run(
    revision: Revision,
    name: str,
    firing: Firing,
    matrix: dict[str, Any],
    verdict: _Admitted | _Stopped,
    moment: datetime,
) -> NewRun:
    run_id = uuid7()
    concurrency_key = verdict.concurrency_key if isinstance(verdict, _Admitted) else None
    return NewRun(
        id=run_id,
        workflow_name=name,
        trigger_key=trigger_key(firing.identity, matrix),
        trigger_kind=revision.project.workflows[name].trigger.kind,
        trigger=firing.trigger,
        matrix=matrix or None,
        lineage_id=run_id,
        parent_run_id=None,
        replay_metadata=None,
        revision=revision.number,
        defined_as=name,
        status=RunStatus.QUEUED,
        concurrency_key=concurrency_key,
        blocked=concurrency_key is not None,
        due_at=None if concurrency_key else moment,
        triggered_at=firing.happened_at or moment,
        moved_to=None,
    )
