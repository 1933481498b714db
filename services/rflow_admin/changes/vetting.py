"""Decodes and filters a run's trigger for a retry or a replay. A run that began as a dead letter has had neither."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from rflow_admin.changes.base import Context, wrong_state
from rflow_admin.problems import ApiError
from rflow_chain.hexes import to_bytes
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.runs.failures import ErrorKind
from rflow_engine.runs.scope import project_scope, run_scope
from rflow_engine.sets import members
from rflow_engine.triggers import firings
from rflow_engine.triggers.activity import parties, source_of
from rflow_engine.triggers.activity.transactions import TransactionSource
from rflow_engine.triggers.sources import LogSource
from rflow_journal import accounts
from rflow_journal.base import now
from rflow_journal.runs import Run
from rflow_project.expressions import set_questions
from rflow_project.models.binding import bound
from rflow_project.models.trigger import Trigger
from rflow_project.models.workflows import Workflow
from rflow_project.triggers import TRIGGERS
from rflow_values.errors import BadValue


class Vetting:
    def __init__(self) -> None:
        self._found: dict[UUID, dict[str, Any] | ApiError | None] = {}

    async def read(self, cx: Context, found: Iterable[LineageAccount]) -> "Vetting":
        """Decodes and filters the trigger of each lineage that a log started, and that has run no step."""
        scope = project_scope(cx.project, await accounts.signer_addresses(cx.db), await now(cx.db))
        for account in found:
            run = account.newest
            workflow = cx.project.workflows.get(run.workflow_name)
            is_a_log = TRIGGERS[run.trigger_kind].facts.is_a_log
            if workflow and is_a_log and workflow.trigger.kind == run.trigger_kind and not account.entries:
                try:
                    self._found[run.id] = await _vetted(cx, run, workflow, scope)
                except ApiError as refusal:
                    self._found[run.id] = refusal
        return self

    def trigger_of(self, run: Run) -> dict[str, Any] | None:
        """The trigger to go on with, or None if it does not pass `where`."""
        found = self._found.get(run.id, run.trigger)
        if isinstance(found, ApiError):
            raise found
        return found


async def _vetted(cx: Context, run: Run, workflow: Workflow, scope: dict[str, Any]) -> dict[str, Any] | None:
    try:
        form = bound(workflow.trigger, run.matrix)
        trigger = _decoded(cx, run, form) if form.heard_event else await _with_key(cx, run, form)
        scope = scope | run_scope(run, {}) | {"trigger": trigger}
        tests = set_questions.tests_in(workflow.trigger.condition)
        scope |= await members.with_answers(partial(members.find, cx.db), cx.project, tests, [scope])
        return trigger if firings.passes_filter(workflow, scope) else None
    except BadValue as error:
        raise wrong_state(f"the trigger of run {run.id} still fails: {error}") from None


def _decoded(cx: Context, run: Run, form: Trigger) -> dict[str, Any]:
    trigger: dict[str, Any] = run.trigger
    if trigger["args"] is None and form.heard_event:
        with suppress(BadValue):
            event = LogSource.of(cx.project, form.heard_event).event
            if event.fits(trigger["topics"]):
                return {**trigger, "args": event.decode(trigger["topics"], to_bytes(trigger["data"]))}
        raise wrong_state(
            f"the log of run {run.id} still does not decode. Correct the ABI, or use `runs dismiss`."
        )
    return trigger


async def _with_key(cx: Context, run: Run, form: Trigger) -> dict[str, Any]:
    """The trigger with the key that its address has now, and with its call decoded if that had failed."""
    trigger: dict[str, Any] = run.trigger
    source = source_of(cx.project, form)
    assert source is not None
    if isinstance(source, TransactionSource) and source.trigger.function and trigger["args"] is None:
        trigger = trigger | source.call_in(to_bytes(trigger["data"]))
    ends = (trigger["from"].lower(), (trigger["to"] or "").lower())
    match = (await parties.matches(cx.db, source.trigger, [ends])).get(ends)
    if match and match.hold:
        raise wrong_state(match.hold["message"])
    if match is None and run.error_kind == ErrorKind.UNKNOWN_CUSTOMER:
        raise wrong_state(
            f"the address of run {run.id} is no longer watched. Add it with its key, or use `runs dismiss`."
        )
    return {**trigger, "address_key": trigger["address_key"] or (match and match.key)}
