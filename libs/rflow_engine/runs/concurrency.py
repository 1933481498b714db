"""`concurrency`: how many of a workflow's runs may be unfinished under one key."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from rflow_engine.runs.endings import Ending
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_journal import accounts, notify, runs, slots
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.runs import Run, RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_project.expressions import templates, values
from rflow_project.models.project import Project
from rflow_project.models.workflows import Concurrency, Workflow
from rflow_values import exact_json
from rflow_values.errors import BadValue


def key_of(workflow: Workflow, scope: dict[str, Any]) -> str | None:
    if workflow.concurrency is None:
        return None
    try:
        return exact_json.digest(values.identity(templates.render(workflow.concurrency.key, scope)))
    except BadValue as error:
        raise BadValue(f"concurrency.key: {error}") from None


async def arbitrate(
    db: Connection, name: str, rule: Concurrency, new_runs: Sequence[dict[str, Any]]
) -> list[Ending]:
    """Gives new runs their slots, and says which runs must end to keep to the limit."""
    keys = {run["concurrency_key"] for run in new_runs} - {None}
    losers: list[UUID] = []
    if rule.on_conflict != "queue":
        new = {run["id"] for run in new_runs}
        by_key = dict[str, list[tuple[UUID, bool]]]()
        for run_id, key, droppable in await slots.contenders(db, name, keys):
            by_key.setdefault(key, []).append((run_id, droppable))
        for rivals in by_key.values():
            if rule.on_conflict == "skip":
                losers += [run_id for run_id, _ in rivals[rule.limit :] if run_id in new]
            else:
                losers += [run_id for run_id, droppable in rivals[:-1] if droppable][
                    : max(len(rivals) - rule.limit, 0)
                ]
    await slots.fill(db, name, keys, rule.limit)
    status = RunStatus.SKIPPED if rule.on_conflict == "skip" else RunStatus.SUPERSEDED
    return [Ending(run, status) for run in (await runs.lock(db, losers)).values()] if losers else []


async def fill_slots(db: Connection, state: WorkflowState, of_runs: Sequence[Run]) -> None:
    """After these runs have ended or come back."""
    keys = {run.concurrency_key for run in of_runs if run.concurrency_key}
    if keys and state.concurrency_limit and await slots.fill(db, state.name, keys, state.concurrency_limit):
        await notify.send(db, Topic.RUNS)


async def rekey(db: Connection, project: Project, name: str, unfinished: Sequence[Run]) -> None:
    """Puts locked runs under the workflow's present rule. One that has begun keeps going, and is counted."""
    workflow = project.workflows[name]
    assignments = []
    scope = project_scope(project, await accounts.signer_addresses(db), await now(db))
    for run in unfinished:
        key = workflow.concurrency and "unknown"
        with suppress(BadValue):
            key = key_of(workflow, scope | run_scope(run, {}))
        must_wait = key is not None and (run.blocked or run.epoch == 0)
        assignments.append({"run": run.id, "key": key, "wait": must_wait})
    await slots.reassign(db, assignments)
    if workflow.concurrency:
        await slots.fill(
            db, name, {str(assigned["key"]) for assigned in assignments}, workflow.concurrency.limit
        )
    await notify.send(db, Topic.RUNS)
