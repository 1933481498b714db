"""One writer per process commits the transitions of many runs together.

It never waits to fill a batch: a batch is whatever arrived while the last one was being committed.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar
from uuid import UUID

from rflow_engine.incidents import alerts
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.memory.base import Memory
from rflow_engine.memory.stored import StoredMemory
from rflow_engine.runs import following_up, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.sends import pools
from rflow_engine.sets import members
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.runner.attempt import Parked
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.stagger import Stagger
from rflow_journal import (
    approvals,
    chain_delays,
    locks,
    notify,
    rollbacks,
    run_leases,
    run_transitions,
    runs,
    sends,
    steps,
    waits,
    workflows,
)
from rflow_journal.address_sets import Member
from rflow_journal.base import Connection
from rflow_journal.database import Contended, Database, DatabaseUnavailable, SchemaOutdated
from rflow_journal.leases import LeaseLost
from rflow_journal.notify import Topic
from rflow_journal.rollbacks import Rollback
from rflow_journal.run_leases import LeaseState, StandingLeases
from rflow_journal.run_transitions import Parking
from rflow_journal.runs import Run
from rflow_journal.statuses import RESULTS
from rflow_journal.steps import NewAttempt
from rflow_project.expressions.set_questions import Question
from rflow_runtime import faults
from rflow_runtime.loops import Loops

_MAX_BATCH = 600
_TRY_BUSY_AFTER = 0.02
_DECISIONS_AT_ONCE = 3

_Result = TypeVar("_Result")


@dataclass(slots=True)
class Suspension:
    parking: Parking
    parked: Sequence[Parked] = ()  # with what the step waits for


Exit = Suspension | Ending


@dataclass(slots=True)
class _Entry:
    leased: Leased
    attempts: Sequence[NewAttempt]
    exit: Exit | None
    committed: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Writer:
    def __init__(self, database: Database, loops: Loops) -> None:
        self._database = database
        self._waiting: list[_Entry] = []
        self._stagger = Stagger()
        self._decisions = asyncio.Semaphore(_DECISIONS_AT_ONCE)
        self._loop = loops.poll("writer", self._flush, every=1)

    async def commit(self, leased: Leased, attempts: Sequence[NewAttempt], exit: Exit | None = None) -> None:
        """Returns once the attempts and the exit are durable, with the run's lease state renewed.

        Raises LeaseLost if the run is no longer this process's.
        """
        entry = _Entry(leased, attempts, exit)
        self._queue(entry)
        await entry.committed

    async def decide(
        self, leased: Leased, decision: Callable[[Memory], Awaitable[tuple[_Result, Sequence[NewAttempt]]]]
    ) -> _Result:
        """The decision's result, from a transaction of its own: it may wait for a counter that others want too."""
        run = leased.run

        async def under_lease(db: Connection) -> _Result:
            await locks.keep_out_apply(db)
            standing = await run_leases.lock_leased(db, {run.id: run.epoch})
            if run.id in standing.busy:
                raise Contended
            state = standing.locked.get(run.id)
            # After a rename, the step would look for its values under the old name.
            if state is None or state.workflow_name != leased.lease_state.workflow_name:
                raise LeaseLost
            result, attempts = await decision(StoredMemory(db, run.lineage_id))
            await steps.add(db, attempts)
            await run_leases.note_progress(db, [run.id], [run.id] if attempts else [])
            faults.reach("steps.before_commit")
            return result

        # The writer and the renewals of leases need connections too.
        async with self._decisions:
            return await self._database.transact(under_lease)

    async def revision(self, number: int) -> Revision:
        return await self._database.transact(definitions.load, number)

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]:
        return await self._database.transact(members.find, questions)

    async def account(self, run: Run) -> LineageAccount:
        return await self._database.transact(load_account, run)

    async def last_rollback(self, run: Run) -> Rollback:
        return (await self._database.transact(rollbacks.of_runs, [run.id]))[-1]

    async def count_loss_ahead(self, run: Run) -> bool:
        return await self._database.transact(run_leases.count_loss_ahead, run)

    def _queue(self, entry: _Entry) -> None:
        self._waiting.append(entry)
        self._loop.nudge()

    async def _flush(self) -> bool:
        batch = self._waiting[:_MAX_BATCH]
        self._waiting = self._waiting[_MAX_BATCH:]
        try:
            await self._write(batch)
        except (DatabaseUnavailable, SchemaOutdated):
            # Sending it again is harmless even if it was committed, and may save repeating its steps.
            self._waiting[:0] = [entry for entry in batch if not entry.committed.done()]
            raise
        return bool(self._waiting)

    async def _write(self, batch: list[_Entry]) -> None:
        if not (batch := [entry for entry in batch if not entry.committed.done()]):
            return
        try:
            standing = await self._database.transact(_write_batch, batch)
        except (DatabaseUnavailable, SchemaOutdated):
            raise
        except Exception as error:
            if len(batch) > 1:  # halving finds the bad row and spares the rest
                await self._write(batch[: len(batch) // 2])
                await self._write(batch[len(batch) // 2 :])
            elif not batch[0].committed.done():
                batch[0].committed.set_exception(error)
            return
        for entry in batch:
            if entry.committed.done():
                continue
            if lease_state := standing.locked.get(entry.leased.run.id):
                entry.leased.lease_state = lease_state
                entry.leased.lease_state_at = time.monotonic()
                if entry.exit is None:
                    self._stagger.release(entry.committed)
                else:
                    entry.committed.set_result(None)
            elif entry.leased.run.id in standing.busy:
                asyncio.get_running_loop().call_later(_TRY_BUSY_AFTER, self._queue, entry)
            else:
                entry.committed.set_exception(LeaseLost())


async def _write_batch(db: Connection, batch: Sequence[_Entry]) -> StandingLeases:
    """The runs that were still ours, after writing the entries of those that it could lock."""
    if ending := [entry.exit for entry in batch if isinstance(entry.exit, Ending)]:
        names = {end.run.workflow_name for end in ending}
        await workflows.lock(db, names, with_watchers=any(end.heard_as for end in ending))
        await following_up.skip_newcomers(
            db, {end.run.workflow_name for end in ending if end.run.concurrency_key}
        )
    standing = await run_leases.lock_leased(
        db, {entry.leased.run.id: entry.leased.run.epoch for entry in batch}
    )
    lease_states = standing.locked
    ours = [entry for entry in batch if entry.leased.run.id in lease_states]
    await steps.add(db, [attempt for entry in ours for attempt in entry.attempts])
    going_on = [entry for entry in ours if entry.exit is None]
    await run_leases.note_progress(
        db,
        {entry.leased.run.id for entry in going_on},
        {attempt.run_id for entry in going_on for attempt in entry.attempts if attempt.outcome in RESULTS},
    )
    if skipped := [
        entry.leased.run.id for entry in ours if entry.leased.records.approvals and entry.attempts
    ]:
        await approvals.withdraw(db, skipped)  # its step is over, since `if` no longer holds
    suspensions = [entry.exit for entry in ours if isinstance(entry.exit, Suspension)]
    await run_transitions.park(db, [suspension.parking for suspension in suspensions])
    parked = [step for suspension in suspensions for step in suspension.parked]
    if new_sends := [send for step in parked for send in step.new_sends]:
        await sends.queue(db, await pools.placed(db, new_sends))
        await notify.send(db, Topic.SENDS)
    if new_waits := [wait for step in parked for wait in step.new_waits]:
        await waits.add(db, new_waits)
        await notify.send(db, Topic.WAITS)
    await chain_delays.add(db, [step.new_delay for step in parked if step.new_delay])
    for step in parked:
        if step.new_approval:
            await approvals.withdraw(db, [step.new_approval.run_id])
            await approvals.add(db, step.new_approval)
        if step.notice:
            await alerts.queue_notices(db, *step.notice)
    endings = [entry.exit for entry in ours if isinstance(entry.exit, Ending)]
    await settling.settle(db, await _with_fresh_rows(db, endings, lease_states))
    if any(entry.attempts for entry in ours):
        faults.reach("steps.before_commit")
    return standing


async def _with_fresh_rows(
    db: Connection, endings: list[Ending], lease_states: dict[UUID, LeaseState]
) -> list[Ending]:
    """The endings with their runs as they are now.

    An apply since the lease may have renamed a run's workflow, or given it another concurrency key.
    """
    stale = [
        end.run.id
        for end in endings
        if end.run.workflow_name != lease_states[end.run.id].workflow_name
        or end.run.concurrency_key != lease_states[end.run.id].concurrency_key
    ]
    fresh = await runs.lock(db, stale) if stale else {}
    return [replace(end, run=fresh[end.run.id]) if end.run.id in fresh else end for end in endings]
