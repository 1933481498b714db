"""Doing what changes and webhooks leave undone, since they take no lock on a workflow.

Admin does it just after each commit, and executors look for any that it did not get to.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from uuid import UUID

from rflow_engine.runs import concurrency, settling
from rflow_engine.runs.endings import Ending
from rflow_engine.workflows import breaker, definitions, pausing
from rflow_journal import follow_ups, locks, notify, runs, tallies, workflows
from rflow_journal.base import Connection
from rflow_journal.database import Contended, Database
from rflow_journal.follow_ups import FollowUp
from rflow_journal.notify import Topic
from rflow_journal.statuses import RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_project.models.workflows import Concurrency


async def catch_up(database: Database, names: Iterable[str]) -> None:
    """Does all that is left for these workflows, but for one whose lock cannot be had now."""
    for name in names:
        with suppress(Contended):
            while await database.try_once(_take_one, name):
                pass


async def _take_one(db: Connection, name: str) -> bool:
    """Whether there may be more, after one follow-up. Each has its own transaction, so that the lock is brief."""
    await locks.bound_waits(db)
    if (state := (await workflows.lock(db, [name])).get(name)) is None:  # it has just been renamed
        return False
    if follow_up := await follow_ups.take_oldest(db, name):
        await _carry_out(db, state, follow_up)
        return not await follow_ups.has_just_added(db, name)
    await tallies.fold(db, name)
    if not await breaker.forget_ended_trial(db, state):
        await pausing.choose_trial(db, state)
    return False


async def _carry_out(db: Connection, state: WorkflowState, follow_up: FollowUp) -> None:
    revision = await definitions.load(db)
    workflow = revision.project.workflows.get(state.name)
    if follow_up.claimed and workflow and workflow.concurrency:
        await _arbitrate(db, state.name, workflow.concurrency, follow_up.claimed)
    if follow_up.failed:
        failures = {UUID(each["run_id"]): each for each in follow_up.failed}
        endings = [
            Ending(run, RunStatus(failures[run.id]["status"]), failures[run.id]["error"])
            for run in (await runs.get_many(db, failures)).values()
        ]
        await settling.react_to(db, revision, sorted(endings, key=lambda ending: ending.run.id))
    await concurrency.fill_slots(db, state, follow_up.concurrency_keys)


async def _arbitrate(db: Connection, name: str, rule: Concurrency, claimed: Iterable[str]) -> None:
    waiting = [run for run in (await runs.lock(db, map(UUID, claimed))).values() if run.blocked]
    await settling.settle(db, await concurrency.arbitrate(db, name, rule, waiting))
    await notify.send(db, Topic.RUNS)


async def skip_newcomers(db: Connection, names: Collection[str]) -> None:
    """Applies `on_conflict: skip` to new runs while their rivals are still unfinished.

    The caller holds the workflows' locks, and is about to end runs whose slots those would otherwise get.
    """
    for name in names:
        workflow = (await definitions.load(db)).project.workflows.get(name)
        rule = workflow and workflow.concurrency
        if rule and rule.on_conflict == "skip" and (claimed := await follow_ups.claimed(db, name)):
            await _arbitrate(db, name, rule, claimed)
