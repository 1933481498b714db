"""Taking runs from the journal, a batch at a time, with all that is needed to go on with each."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from rflow_engine.runs import interruptions
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.runner.attempt import LineageRecords
from rflow_journal import approvals, run_transitions, sends, steps, waits
from rflow_journal import runs as run_rows
from rflow_journal.base import Connection
from rflow_journal.run_transitions import LeaseState
from rflow_journal.runs import Run
from rflow_journal.steps import NewAttempt
from rflow_project.models.workflows import Workflow


@dataclass(slots=True)
class Leased:
    """A run that this process holds."""

    run: Run
    began: Workflow  # its steps as they were when it was claimed
    revision: Revision
    attempts: Sequence[NewAttempt]
    records: LineageRecords
    lease_state: LeaseState
    lease_state_at: float  # on this process's monotonic clock, as is the next
    valid_until: float
    is_leaving: bool = False  # its last commit, which ends the lease, is on its way

    def now(self) -> datetime:
        """The database's time, carried forward."""
        return self.lease_state.now + timedelta(seconds=time.monotonic() - self.lease_state_at)

    @property
    def has_lapsed(self) -> bool:
        return time.monotonic() >= self.valid_until


async def lease_due(
    db: Connection, owner: UUID, duration: timedelta, total: int, each: int, held: Mapping[str, int]
) -> list[Leased]:
    """The runs that were due and are now this owner's: `total` at most, and `each` of a workflow less `held`."""
    valid_until = time.monotonic() + duration.total_seconds()
    was_lost = await run_transitions.pick_due(db, total, each, held)
    if not was_lost:
        return []
    if lost := [run_id for run_id in was_lost if was_lost[run_id]]:
        await interruptions.record(db, list((await run_rows.lock(db, lost)).values()), will_resume=True)
    runs = await run_transitions.lease(db, was_lost, owner, duration)
    lease_states = await run_transitions.lease_states_of(db, runs)
    lease_state_at = time.monotonic()
    resumed = [run for run in runs if run.epoch > 1 or run.parent_run_id]
    if resumed:
        await sends.withdraw(db, [run.id for run in resumed])
        await approvals.expire_overdue(db, [run.id for run in resumed])
    attempts = await steps.of_runs(db, [run.id for run in resumed])
    lineage_sends = await sends.of_lineages(db, [run.lineage_id for run in resumed])
    requests = await approvals.of_lineages(db, [run.lineage_id for run in resumed])
    run_waits = await waits.of_runs(db, [run.id for run in resumed])
    numbers = {run.revision for run in runs} | {lease_state.revision for lease_state in lease_states.values()}
    revisions = {number: await definitions.load(db, number) for number in numbers}
    return [
        Leased(
            run=run,
            began=revisions[run.revision].project.workflows[run.defined_as],
            revision=revisions[lease_states[run.id].revision],
            attempts=attempts.get(run.id, ()),
            records=LineageRecords(
                lineage_sends.get(run.lineage_id, ()),
                requests.get(run.lineage_id, ()),
                run_waits.get(run.id, ()),
            ),
            lease_state=lease_states[run.id],
            lease_state_at=lease_state_at,
            valid_until=valid_until,
        )
        for run in runs
    ]


async def renew(db: Connection, epochs: Mapping[UUID, int], duration: timedelta) -> set[UUID]:
    """The runs that are still ours, whose leases it extends."""
    lease_state = await run_transitions.lock_leased(db, epochs)
    await run_transitions.renew(db, lease_state, duration)
    return set(lease_state)
