"""Gives logs to the waits that they satisfy: oldest log first, and to the oldest run first."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rflow_chain.abi.params import Undecodable
from rflow_chain.log_identity import payload_digest
from rflow_chain.logs import Page
from rflow_engine.reorgs import timed_out_waits
from rflow_engine.runs.scope import outputs_of, project_scope, run_scope
from rflow_engine.triggers.sources import LogSource
from rflow_engine.waits.keys import match_digest
from rflow_engine.workflows import definitions
from rflow_indexer.chain.view import ChainView
from rflow_journal import (
    accounts,
    leases,
    notify,
    run_transitions,
    runs,
    source_logs,
    steps,
    waits,
    workflows,
)
from rflow_journal.base import Connection, now
from rflow_journal.leases import Lease
from rflow_journal.notify import Topic
from rflow_journal.runs import MATRIX_MARK, Run
from rflow_journal.source_logs import WatchedLog
from rflow_journal.statuses import WaitStatus
from rflow_journal.waits import LogClaim, Wait, WaitResult
from rflow_project.expressions import templates
from rflow_project.models.events import log_names
from rflow_project.triggers import TRIGGERS
from rflow_values.errors import BadValue


@dataclass(frozen=True)
class Shape:
    """The waits that decode one event the same way, and match on the same arguments."""

    name: str
    source: LogSource
    fields: list[str]


@dataclass(frozen=True)
class AwaitedLog:
    identity: str
    shape: str
    digest: str
    log: dict[str, Any]
    claim: str  # a log that a reorg has changed is free again
    source_log: WatchedLog | None


def hear(view: ChainView, shapes: Sequence[Shape], page: Page) -> list[AwaitedLog]:
    """The page's logs, decoded once for each shape that listens to them."""
    heard = []
    for identity, log in page.logs:
        for shape in shapes:
            if shape.source.hears(log):
                with suppress(Undecodable):
                    arguments = shape.source.event.decode(log.topics, log.data)
                    heard.append(
                        AwaitedLog(
                            identity,
                            shape.name,
                            match_digest(arguments, shape.fields),
                            shape.source.describe(log, arguments),
                            f"{identity}:{payload_digest(log)}",
                            view.source_log(identity, log),
                        )
                    )
    return heard


async def lock_owners(db: Connection, lease: Lease, found: Sequence[Wait]) -> None:
    """Locks the workflows and the runs of these waits, with the lease checked in between."""
    run_ids = {wait.run_id for wait in found}
    if run_ids:
        await workflows.lock(db, await runs.workflow_names(db, run_ids))
    await leases.fence(db, lease)
    if run_ids:
        await runs.lock(db, run_ids)


async def offer(db: Connection, heard: Sequence[AwaitedLog], wait_ids: Sequence[UUID]) -> None:
    """Ends those of these waits that the logs satisfy. The caller holds the locks of their runs and workflows."""
    if not heard or not wait_ids:
        return
    found = await waits.still_open(db, wait_ids)
    owners = await runs.lock(db, [wait.run_id for wait in found])
    queues: dict[tuple[str, str], list[Wait]] = {}
    for wait in sorted(found, key=lambda wait: (owners[wait.run_id].triggered_at, owners[wait.run_id].seq)):
        queues.setdefault((wait.shape, wait.match_digest), []).append(wait)
    claimed = await waits.claims_on(db, [log.claim for log in heard])
    holders: dict[str, dict[LogClaim, UUID]] = {}
    for claim, lineage_id in claimed.items():
        holders.setdefault(claim.log_identity, {})[claim] = lineage_id
    origins = {(run.revision, run.defined_as) for run in owners.values()}
    step_ids = {origin: (await definitions.workflow_at(db, *origin)).steps_by_id.keys() for origin in origins}
    new_claims = {}
    scopes = await _scopes(db, [wait for wait in found if wait.condition is not True], owners)
    results: dict[UUID, WaitResult] = {}
    new_source_logs = []
    for log in heard:
        for wait in queues.get((log.shape, log.digest), ()):
            run = owners[wait.run_id]
            claim = LogClaim(log.claim, run.workflow_name, wait.step_key)
            is_free = wait.shared or _is_free(
                claim, wait, holders.get(log.claim, {}), step_ids[run.revision, run.defined_as]
            )
            if wait.id in results or not is_free or not _is_in_view(wait, run, log):
                continue
            try:
                if wait.id in scopes and not templates.holds(
                    wait.condition, scopes[wait.id] | log_names(log.log)
                ):
                    continue
            except BadValue as error:
                results[wait.id] = WaitResult(WaitStatus.FAILED, {"error": f"where: {error}"})
                continue
            results[wait.id] = WaitResult(WaitStatus.MATCHED, log.log)
            if log.source_log:
                new_source_logs.append(source_logs.held_by(log.source_log, wait.lineage_id, wait.step_key))
            if not wait.shared and claim not in claimed:
                claimed[claim] = wait.lineage_id
                new_claims[claim] = wait.lineage_id
                holders.setdefault(log.claim, {})[claim] = wait.lineage_id
    await waits.claim_logs(db, new_claims)
    await source_logs.add(db, new_source_logs)
    await waits.conclude(db, results)
    ended = [wait for wait in found if wait.id in results]
    await wake(db, ended)
    if late := [wait for wait in ended if wait.timed_out_block is not None]:
        await timed_out_waits.note_late_logs(db, late)


def _is_free(
    claim: LogClaim, wait: Wait, holders: Mapping[LogClaim, UUID], step_ids: Collection[str]
) -> bool:
    """Whether no other lineage has the log for this step.

    A step that the wait's workflow lacks may be this one under another id, so its claim counts too.
    """
    return all(
        lineage_id == wait.lineage_id
        for other, lineage_id in holders.items()
        if other.workflow_name == claim.workflow_name
        and (other.step_key == claim.step_key or other.step_key not in step_ids)
    )


def _is_in_view(wait: Wait, run: Run, heard: AwaitedLog) -> bool:
    """Whether the log is since the run's trigger, and is not the trigger itself."""
    log = heard.log
    trigger = run.trigger
    if wait.scanned_block is not None and log["block_number"] <= wait.scanned_block:
        return False
    if run.trigger_key.partition(MATRIX_MARK)[0] == heard.identity:
        return False
    if not TRIGGERS[run.trigger_kind].facts.is_a_log or trigger["block_hash"] != log["block_hash"]:
        return True
    return bool(log["tx_index"] >= trigger["tx_index"]) and (log["tx_index"], log["log_index"]) != (
        trigger["tx_index"],
        trigger["log_index"],
    )


async def _scopes(
    db: Connection, filtered: Sequence[Wait], owners: dict[UUID, Run]
) -> dict[UUID, dict[str, Any]]:
    """What the `where` of each of these waits can see, besides the log."""
    if not filtered:
        return {}
    attempts = await steps.of_runs(db, {wait.run_id for wait in filtered})
    addresses = await accounts.signer_addresses(db)
    moment = await now(db)
    projects = {
        number: (await definitions.load(db, number)).project
        for number in {wait.revision for wait in filtered}
    }
    return {
        wait.id: project_scope(projects[wait.revision], addresses, moment)
        | run_scope(owners[wait.run_id], outputs_of(attempts[wait.run_id]))
        for wait in filtered
    }


async def wake(db: Connection, ended: Sequence[Wait]) -> None:
    """Wakes the runs of waits that have ended."""
    if ended:
        await run_transitions.wake(db, [wait.run_id for wait in ended])
        await notify.send(db, Topic.RUNS)
