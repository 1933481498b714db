"""The claim gate: one trigger, one run for each combination of the matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_engine.lineages import idempotency
from rflow_engine.runs import concurrency
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.triggers import judging, returned_logs
from rflow_engine.triggers.firings import Firing, Verdict, trigger_key
from rflow_engine.workflows import pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import follow_ups, locks, notify, runs, source_logs
from rflow_journal.base import Connection, now
from rflow_journal.documents import ErrorRecord
from rflow_journal.notify import Topic
from rflow_journal.runs import NewRun
from rflow_journal.source_logs import NewSourceLog
from rflow_journal.statuses import RunStatus
from rflow_journal.workflows import WorkflowState


@dataclass
class Claims:
    new: list[UUID] = field(default_factory=list)
    # Where a pause stopped the claiming. This firing and those after it were not looked at.
    held_from: Firing | None = None
    # Runs that must now be settled: broken from the start, skipped, or superseded.
    endings: list[Ending] = field(default_factory=list)


async def claim(
    db: Connection, revision: Revision, state: WorkflowState, firings: Sequence[Firing]
) -> Claims:
    """The runs that were made for firings which had none.

    The caller holds the workflow's lock or leaves follow-ups, and settles the endings.
    """
    workflow = revision.project.workflows[state.name]
    identities = [firing.identity for firing in firings if not firing.is_known_new]
    identities += [firing.twin for firing in firings if firing.twin]
    taken = (
        {identity for identity, _ in await runs.claimed(db, state.name, identities)} if identities else set()
    )
    room = await pausing.room_for_triggers(db, state)
    moment = await now(db)
    scope = await judging.scope_for(db, revision.project, workflow, moment, firings)
    paid = await returned_logs.paid_by_removed(db, firings) if workflow.sends else {}

    key_space = await idempotency.key_space(db, state.name)
    claims = Claims()
    new_runs: list[NewRun] = []
    new_logs: list[NewSourceLog] = []
    stopped: dict[UUID, tuple[RunStatus, ErrorRecord | None]] = {}
    for firing in firings:
        if firing.identity in taken or firing.twin in taken:
            continue
        if room <= 0:
            claims.held_from = firing
            break
        taken.add(firing.identity)
        verdicts = judging.verdicts_on(workflow, firing, scope, moment)
        for verdict in verdicts:
            if why := paid.get(firing.identity):
                verdict = Verdict(verdict.matrix, None, RunStatus.SKIPPED, error_record(ErrorKind.REORG, why))
            run = _new_run(revision, state.name, firing, verdict, moment, key_space)
            new_runs.append(run)
            if verdict.ends_as:
                stopped[run.id] = (verdict.ends_as, verdict.error)
            if firing.source_log:
                new_logs.append(source_logs.held_by(firing.source_log, run.id))
        room -= bool(verdicts)
    if not new_runs:
        return claims

    await runs.add(db, new_runs)
    await source_logs.add(db, new_logs)
    claims.new = [run.id for run in new_runs]
    if stopped:
        claims.endings = [Ending(run, *stopped[run.id]) for run in (await runs.lock(db, stopped)).values()]
    if not locks.leaves_follow_ups(db):
        if workflow.concurrency:
            claims.endings += await concurrency.arbitrate(db, state.name, workflow.concurrency, new_runs)
        await pausing.choose_trial(db, state)
    elif workflow.concurrency or pausing.seeks_trial(state):
        await follow_ups.add(db, state.name, claimed=claims.new)
    await notify.send(db, Topic.RUNS)
    return claims


def _new_run(
    revision: Revision,
    name: str,
    firing: Firing,
    verdict: Verdict,
    moment: datetime,
    key_space: UUID | None,
) -> NewRun:
    run_id = uuid7()
    concurrency_key = verdict.concurrency_key
    matrix = verdict.matrix
    return NewRun(
        id=run_id,
        workflow_name=name,
        trigger_key=trigger_key(firing.identity, matrix),
        trigger_kind=revision.project.workflows[name].trigger.kind,
        trigger=firing.trigger,
        live_trigger=firing.live_trigger,
        given_key=None if firing.identity == f"key:{firing.key}" else firing.key,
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
        key_space=key_space,
    )
