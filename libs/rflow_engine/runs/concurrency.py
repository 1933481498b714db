"""`concurrency`: how many of a workflow's runs may be unfinished under one key."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from rflow_engine.runs.endings import Ending
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_journal import accounts, notify, runs, slots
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
        return [rival.id for rival in rivals[rule.limit :] if rival.id in new]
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
    if rule.on_conflict == "supersede":
        await runs.note_rivals(db, ending)
    await slots.fill(db, name, keys, rule.limit)
    status = RunStatus.SKIPPED if rule.on_conflict == "skip" else RunStatus.SUPERSEDED
    return [Ending(run, status) for run in (await runs.lock(db, ending)).values()] if ending else []


async def fill_slots(db: Connection, state: WorkflowState, of_runs: Sequence[Run]) -> None:
    """Gives the slots that these runs have freed to those that wait for them."""
    keys = {run.concurrency_key for run in of_runs if run.concurrency_key}
    if keys and state.concurrency_limit and await slots.fill(db, state.name, keys, state.concurrency_limit):
        await notify.send(db, Topic.RUNS)


async def rekey(db: Connection, project: Project, name: str, unfinished: Sequence[Run]) -> None:
    """Puts locked runs under the workflow's present rule. One that has begun keeps going, and is counted."""
    workflow = project.workflows[name]
    assignments = []
    scope = project_scope(project, await accounts.signer_addresses(db), await now(db))
    for run in unfinished:
        key = "unknown" if workflow.concurrency else None
        with suppress(BadValue):
            key = key_of(workflow, scope | run_scope(run, {}))
        must_wait = key is not None and (run.blocked or run.epoch == 0)
        assignments.append(Assignment(run.id, key, must_wait))
    await slots.reassign(db, assignments)
    if workflow.concurrency:
        await slots.fill(
            db, name, {str(assigned.key) for assigned in assignments}, workflow.concurrency.limit
        )
    await notify.send(db, Topic.RUNS)
