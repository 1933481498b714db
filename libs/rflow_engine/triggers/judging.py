"""What a workflow's `where` and `concurrency.key` make of a firing. It needs no lock, and may take long."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from rflow_engine.runs import concurrency
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import project_scope
from rflow_engine.sets import members
from rflow_engine.triggers.firings import Firing, Verdict, passes_filter
from rflow_journal import accounts
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus
from rflow_project.expressions import set_questions
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue
from rflow_values.time_share import TimeShare


async def scope_for(
    db: Connection, project: Project, workflow: Workflow, moment: datetime, firings: Iterable[Firing]
) -> dict[str, Any]:
    """What those expressions can see for these firings, besides the firing itself."""
    addresses = await accounts.signer_addresses(db) if "signers" in workflow.names_used_when_claiming else {}
    scope = project_scope(project, addresses, moment)
    scopes = (
        {**scope, "trigger": firing.trigger, "matrix": matrix}
        for firing in firings
        if firing.verdicts is None
        for matrix in firing.combinations or workflow.combinations
    )
    tests = set_questions.tests_in(workflow.trigger.condition)
    return scope | await members.with_answers(partial(members.find, db), project, tests, scopes)


def verdicts_on(workflow: Workflow, firing: Firing, scope: dict[str, Any], moment: datetime) -> list[Verdict]:
    """A verdict for each combination whose `where` holds."""
    if firing.verdicts is not None:
        return firing.verdicts
    found = (
        _judge(workflow, firing, each, scope, moment) for each in firing.combinations or workflow.combinations
    )
    return [verdict for verdict in found if verdict]


async def judge_ahead(
    workflow: Workflow, firings: Sequence[Firing], scope: dict[str, Any], moment: datetime
) -> list[Firing]:
    """The firings that will get a run, each with its verdicts. It gives way to the rest of the process."""
    share = TimeShare()
    for firing in firings:
        firing.verdicts = [
            verdict
            async for matrix in share.each(firing.combinations or workflow.combinations)
            if (verdict := _judge(workflow, firing, matrix, scope, moment))
        ]
    return [firing for firing in firings if firing.verdicts]


def _judge(
    workflow: Workflow, firing: Firing, matrix: dict[str, Any], scope: dict[str, Any], moment: datetime
) -> Verdict | None:
    if firing.undecodable:
        return Verdict(
            matrix, None, RunStatus.DEAD_LETTER, error_record(ErrorKind.UNDECODABLE, firing.undecodable)
        )
    if firing.held_for:  # before `where`, which may go by the key that is missing
        return Verdict(matrix, None, RunStatus.DEAD_LETTER, firing.held_for)
    scope = {**scope, "trigger": firing.trigger, "matrix": matrix}
    try:
        if not passes_filter(workflow, scope):
            return None
        if firing.stale_at and firing.stale_at < moment:
            return Verdict(matrix, None, RunStatus.SKIPPED)
        return Verdict(matrix, concurrency.key_of(workflow, scope))
    except BadValue as error:
        return Verdict(matrix, None, RunStatus.DEAD_LETTER, error_record(ErrorKind.EXPRESSION, str(error)))
