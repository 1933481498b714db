"""`concurrency`: how many of a workflow's runs may be unfinished under one key."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from rflow_engine.runs.endings import Ending
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_journal import accounts, follow_ups, locks, notify, runs, slots
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.runs import NewRun, Run
from rflow_journal.slots import Assignment, Contender
from rflow_journal.statuses import RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_project.expressions import templates, values
from rflow_project.models.project import Project
from rflow_project.models.workflows import Concurrency, Workflow
from rflow_values import exact_json
from rflow_values.errors import BadValue
from rflow_values.time_share import TimeShare


def key_of(workflow: Workflow, scope: dict[str, Any]) -> str | None:
    """The run's concurrency key, or None without a limit. It is stored, so its form must never change."""
    if workflow.concurrency is None:
        return None
    try:
        return exact_json.digest(values.identity(templates.render(workflow.concurrency.key, scope)))
    except BadValue as error:
        raise BadValue(f"concurrency.key: {error}") from None


def losers(rule: Concurrency, rivals: Sequence[Contender], new: Collection[UUID]) -> list[UUID]:
    """The runs that must end to keep one key to its limit. `rivals` are its unfinished runs, oldest first."""
    if rule.on_conflict == "skip":
        # A newer run may have got the slot, if this one's request took longer to commit.
        in_turn = sorted(rivals, key=lambda rival: rival.blocked)
        return [rival.id for rival in in_turn[rule.limit :] if rival.id in new]
    if rule.on_conflict == "supersede":
        excess = max(len(rivals) - rule.limit, 0)
        return [rival.id for rival in rivals[:-1] if rival.is_droppable][:excess]
    return []


async def arbitrate(db: Connection, name: str, rule: Concurrency, new_runs: Sequence[NewRun]) -> list[Ending]:
    """The endings that keep a workflow to its limit, after giving its new runs the slots that are free."""
    keys = {run.concurrency_key for run in new_runs if run.concurrency_key}
    by_key: dict[str, list[Contender]] = {}
    if rule.on_conflict != "queue":
        for rival in await slots.contenders(db, name, keys):
            by_key.setdefault(rival.concurrency_key, []).append(rival)
    new = {run.id for run in new_runs}
    ending = {run_id: rivals[-1].id for rivals in by_key.values() for run_id in losers(rule, rivals, new)}
    await slots.fill(db, name, keys, rule.limit)
    if not ending:
        return []
    await locks.bound_waits(db)  # a bulk change may hold them, and a pause would wait behind this
    # An operator may have cancelled one since it was read, and even begun its rollback.
    locked = (await runs.lock(db, ending)).values()
    losing = [run for run in locked if not run.settled_at and run.status != RunStatus.ROLLING_BACK]
    if rule.on_conflict == "supersede":
        await runs.note_rivals(db, {run.id: ending[run.id] for run in losing})
    status = RunStatus.SKIPPED if rule.on_conflict == "skip" else RunStatus.SUPERSEDED
    return [Ending(run, status) for run in losing]


def keys_of(found: Iterable[Run]) -> set[str]:
    return {run.concurrency_key for run in found if run.concurrency_key}


async def fill_slots(db: Connection, state: WorkflowState, keys: Collection[str]) -> None:
    """Gives the free slots under these keys to the runs that wait for them."""
    if keys and state.concurrency_limit and await slots.fill(db, state.name, keys, state.concurrency_limit):
        await notify.send(db, Topic.RUNS)


async def rekey(db: Connection, project: Project, name: str, unfinished: Sequence[Run]) -> None:
    """Puts locked runs under the workflow's present rule. One that has begun keeps going, and is counted."""
    workflow = project.workflows[name]
    assignments = []
    scope = project_scope(project, await accounts.signer_addresses(db), await now(db))
    async for run in TimeShare().each(unfinished):
        key = "unknown" if workflow.concurrency else None
        with suppress(BadValue):
            key = key_of(workflow, scope | run_scope(run, {}) | {"trigger": run.trigger})
        must_wait = key is not None and (run.blocked or run.epoch == 0)
        assignments.append(Assignment(run.id, key, must_wait))
    await slots.reassign(db, assignments)
    keys = {assigned.key for assigned in assignments if assigned.key}
    if locks.leaves_follow_ups(db):
        await follow_ups.add(db, name, concurrency_keys=keys)
    elif workflow.concurrency:
        await slots.fill(db, name, keys, workflow.concurrency.limit)
    await notify.send(db, Topic.RUNS)
