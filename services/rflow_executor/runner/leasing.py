"""Taking runs from the journal, a batch at a time, with all that is needed to go on with each."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from uuid import UUID

from rflow_engine import restoring
from rflow_engine.runs import interruptions
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.runner.parked_runs import ParkedRuns, bring_up_to_date
from rflow_executor.runner.records import LineageRecords
from rflow_journal import approvals, audit, counters, run_leases, sends, steps, waits
from rflow_journal import runs as run_rows
from rflow_journal.base import Connection
from rflow_journal.counters import Addition
from rflow_journal.run_leases import LeaseState, StandingLeases
from rflow_journal.runs import Run
from rflow_project.models.workflows import Workflow

if TYPE_CHECKING:
    from rflow_executor.runner.traces import RunTrace, Traces


@dataclass(slots=True)
class Leased:
    """A run that this process holds."""

    run: Run
    began: Workflow  # its steps as they were when it was claimed
    revision: Revision
    records: LineageRecords
    lease_state: LeaseState
    lease_state_at: float  # on this process's monotonic clock, as is the next
    valid_until: float
    is_leaving: bool = False  # its last commit, which ends the lease, is on its way
    trace: "RunTrace | None" = None

    def now(self) -> datetime:
        """The database's time, carried forward."""
        return self.lease_state.now + timedelta(0, time.monotonic() - self.lease_state_at)

    @property
    def has_lapsed(self) -> bool:
        return time.monotonic() >= self.valid_until


async def lease_due(
    db: Connection,
    owner: UUID,
    duration: timedelta,
    total: int,
    each: int,
    held: Mapping[str, int],
    parked: ParkedRuns,
    traces: "Traces | None" = None,
) -> list[Leased]:
    """The runs that were due and are now this owner's: `total` at most, and `each` of a workflow less `held`."""
    valid_until = time.monotonic() + duration.total_seconds()
    was_lost = await run_leases.pick_due(db, total, each, held)
    if not was_lost:
        return []
    if lost := [run_id for run_id in was_lost if was_lost[run_id]]:
        await interruptions.record(db, list((await run_rows.lock(db, lost)).values()), will_resume=True)
    kept = parked.take(was_lost)
    runs = await run_leases.lease(db, was_lost, owner, duration, kept)
    lease_states = await run_leases.lease_states_of(db, runs)
    lease_state_at = time.monotonic()
    records = await _read_records(db, [run for run in runs if run.epoch > 1 or run.parent_run_id], kept)
    runs = [await _with_trigger(db, run, kept[run.id], records) if run.id in kept else run for run in runs]
    numbers = {run.revision for run in runs} | {lease_state.revision for lease_state in lease_states.values()}
    revisions = {number: await definitions.load(db, number) for number in numbers}
    traced = await traces.of_runs(db, runs) if traces else {}
    return [
        Leased(
            run=run,
            began=revisions[run.revision].project.workflows[run.defined_as],
            revision=revisions[lease_states[run.id].revision],
            records=records.get(run.id) or LineageRecords(),
            lease_state=lease_states[run.id],
            lease_state_at=lease_state_at,
            valid_until=valid_until,
            trace=traced.get(run.id),
        )
        for run in runs
    ]


async def _read_records(
    db: Connection, resumed: Sequence[Run], kept: Mapping[UUID, tuple[Run, LineageRecords]]
) -> dict[UUID, LineageRecords]:
    """The records of runs that have been leased before, or are replays. A run's queued sends are withdrawn."""
    if not resumed:
        return {}
    run_ids = [run.id for run in resumed]
    held = await sends.withdraw(db, run_ids)
    is_recovering = await restoring.is_under_way(db)
    await approvals.expire_overdue(db, run_ids)
    records = {
        run.id: kept[run.id][1]
        for run in resumed
        if run.id in kept and await bring_up_to_date(db, run, kept[run.id][1])
    }
    unread = [run for run in resumed if run.id not in records]
    attempts = await steps.of_runs(db, [run.id for run in unread])
    made = await sends.of_lineages(db, [run.lineage_id for run in unread])
    for run in unread:
        records[run.id] = LineageRecords()
        records[run.id].note(attempts[run.id], made[run.lineage_id])
    requests = await approvals.of_lineages(db, [run.lineage_id for run in resumed])
    starters = await audit.starters_of(db, list(requests), with_rollbacks=True)
    run_waits = await waits.of_runs(db, run_ids)
    given_back: dict[UUID | None, list[Addition]] = {}
    for addition in await counters.given_back(db, [run.lineage_id for run in resumed]):
        given_back.setdefault(addition.lineage_id, []).append(addition)
    for run in resumed:
        records[run.id].is_recovering = is_recovering
        records[run.id].held_keys = {key for run_id, key in held if run_id == run.id}
        records[run.id].given_back = given_back.get(run.lineage_id, [])
        records[run.id].approvals = requests.get(run.lineage_id, ())
        records[run.id].starters = starters.get(run.lineage_id, ())
        records[run.id].waits = run_waits.get(run.id, ())
    return records


async def _with_trigger(
    db: Connection, run: Run, kept: tuple[Run, LineageRecords], records: Mapping[UUID, LineageRecords]
) -> Run:
    """A run that was leased without its trigger, whole. The trigger is as it was, if the records are."""
    before, its_records = kept
    source = before if records.get(run.id) is its_records else await run_rows.get(db, run.id)
    assert source is not None
    return replace(run, trigger=source.trigger, live_trigger=source.live_trigger)


async def renew(db: Connection, epochs: Mapping[UUID, int], duration: timedelta) -> StandingLeases:
    """The runs that are still ours, after extending the leases of those that it could lock."""
    standing = await run_leases.lock_leased(db, epochs)
    await run_leases.renew(db, standing.locked, duration)
    return standing
