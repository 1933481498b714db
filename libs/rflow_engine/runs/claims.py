"""The claim gate: one trigger, one run for each combination of the matrix."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import quote
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_chain.abi.params import Undecodable
from rflow_chain.records import Log
from rflow_engine.runs import concurrency
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope
from rflow_engine.triggers.sources import LogSource
from rflow_engine.workflows import pausing
from rflow_engine.workflows.definitions import Revision
from rflow_journal import accounts, notify, runs, source_logs
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.runs import MATRIX_MARK, RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_project.expressions import templates, values
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue

_LONGEST_KEY_PART = 200


@dataclass(slots=True)
class Firing:
    identity: str
    trigger: dict[str, Any]
    undecodable: str | None = None
    happened_at: datetime | None = None  # if earlier than now
    combinations: Sequence[dict[str, Any]] | None = None  # if not the whole matrix
    source_log: dict[str, Any] | None = None  # for a log that a reorg could still take away
    stale_at: datetime | None = None  # when it passes max_age


@dataclass
class Claims:
    new: list[UUID] = field(default_factory=list)
    # Where a pause stopped the claiming. This firing and those after it were not looked at.
    held_from: Firing | None = None
    # Runs that must now be settled: born broken, skipped, or superseded.
    endings: list[Ending] = field(default_factory=list)


def key_part(value: Any) -> str:
    """Any value, as text that is safe inside a trigger key. It is stored, so its form must never change."""
    text = quote(values.identity(value), safe=":,", errors="surrogatepass")
    return text if len(text) <= _LONGEST_KEY_PART else f"sha256={hashlib.sha256(text.encode()).hexdigest()}"


def trigger_key(identity: str, matrix: dict[str, Any]) -> str:
    return f"{identity}{MATRIX_MARK}{key_part(matrix)}" if matrix else identity


def block_firing(chain_id: int, network: str, number: int, combinations: Sequence[dict[str, Any]]) -> Firing:
    return Firing(
        f"{chain_id}:block:{number}", {"network": network, "block_number": number}, combinations=combinations
    )


def log_firing(
    identity: str, log: Log, sources: Sequence[tuple[LogSource, list[dict[str, Any]]]]
) -> Firing | None:
    """For the combinations whose source hears it, if there are any."""
    if not (hearers := [pair for pair in sources if pair[0].hears(log)]):
        return None
    source = hearers[0][0]
    arguments = None
    failure = None
    try:
        arguments = source.event.decode(log.topics, log.data)
    except Undecodable as error:
        failure = str(error)
    return Firing(
        identity,
        source.describe(log, arguments),
        failure,
        combinations=[matrix for _, own in hearers for matrix in own],
    )


async def claim(
    db: Connection, revision: Revision, state: WorkflowState, firings: Sequence[Firing]
) -> Claims:
    """The caller holds the workflow's lock, and settles the endings."""
    workflow = revision.project.workflows[state.name]
    claims = Claims()
    taken = {
        identity
        for identity, _ in await runs.claimed(db, state.name, [firing.identity for firing in firings])
    }
    room = await pausing.room_for_triggers(db, state)
    moment = await now(db)
    needs_signers = "signers" in workflow.names_used_when_claiming
    scope = project_scope(
        revision.project, await accounts.signer_addresses(db) if needs_signers else {}, moment
    )
    common = {"workflow_name": state.name, "defined_as": state.name, "revision": revision.number}
    new_runs: list[dict[str, Any]] = []
    ended_at_claim: dict[UUID, tuple[RunStatus, dict[str, Any] | None]] = {}
    new_source_logs = []
    for firing in firings:
        if firing.identity in taken:
            continue
        if room <= 0:
            claims.held_from = firing
            break
        taken.add(firing.identity)
        before = len(new_runs)
        for matrix in firing.combinations or workflow.combinations:
            run_id = uuid7()
            slot = None
            try:
                if firing.undecodable:
                    ended_at_claim[run_id] = (
                        RunStatus.DEAD_LETTER,
                        error_record(ErrorKind.UNDECODABLE, firing.undecodable),
                    )
                elif not passes_filter(
                    workflow, own_scope := {**scope, "trigger": firing.trigger, "matrix": matrix}
                ):
                    continue
                elif firing.stale_at and firing.stale_at < moment:
                    ended_at_claim[run_id] = RunStatus.SKIPPED, None
                else:
                    slot = concurrency.key_of(workflow, own_scope)
            except BadValue as error:
                ended_at_claim[run_id] = RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(error))
            if firing.source_log:
                new_source_logs.append({**firing.source_log, "lineage_id": run_id})
            new_runs.append(
                {
                    **common,
                    "id": run_id,
                    "lineage_id": run_id,
                    "trigger_key": trigger_key(firing.identity, matrix),
                    "trigger_kind": workflow.trigger.kind,
                    "trigger": firing.trigger,
                    "matrix": matrix or None,
                    "status": RunStatus.QUEUED,
                    "concurrency_key": slot,
                    "blocked": slot is not None,
                    "due_at": None if slot else moment,
                    "triggered_at": firing.happened_at or moment,
                }
            )
        room -= len(new_runs) > before
    if not new_runs:
        return claims
    await runs.add(db, new_runs)
    await source_logs.add(db, new_source_logs)
    claims.new = [run["id"] for run in new_runs]
    if ended_at_claim:
        claims.endings = [
            Ending(run, *ended_at_claim[run.id]) for run in (await runs.lock(db, ended_at_claim)).values()
        ]
    if workflow.concurrency:
        claims.endings += await concurrency.arbitrate(db, state.name, workflow.concurrency, new_runs)
    await pausing.choose_trial(db, state)
    await notify.send(db, Topic.RUNS)
    return claims


def passes_filter(workflow: Workflow, scope: dict[str, Any]) -> bool:
    try:
        return workflow.trigger.event is None or templates.holds(workflow.trigger.event.where, scope)
    except BadValue as error:
        raise BadValue(f"where: {error}") from None
