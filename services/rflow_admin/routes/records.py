"""/v1/sends, /v1/audit and /v1/archive."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated
from uuid import UUID

from fastapi import Path, Query
from fastapi.responses import StreamingResponse

from rflow_admin.calls import Call
from rflow_admin.problems import API_MARK, ApiError, Code
from rflow_admin.routes.params import Paging, WorkflowFilter
from rflow_admin.views import archive
from rflow_admin.views.audit import AuditView, PlanOutcome, audit_listing, plan_outcome
from rflow_admin.views.common import Listing, listing
from rflow_admin.views.runs import find_run
from rflow_admin.views.sends import SendView, send_views
from rflow_admin.wire import api_router, json_writer
from rflow_chain.hexes import checksummed
from rflow_engine.workflows.definitions import Revision
from rflow_journal import approvals, listings, runs
from rflow_journal.base import Connection, now
from rflow_journal.listings import Page
from rflow_journal.statuses import AuditKind
from rflow_values.durations import to_duration
from rflow_values.errors import BadValue
from rflow_values.times import to_time

router = api_router("records")
_Moment = Annotated[str | None, Query(max_length=50, description="An RFC 3339 time, or an age such as 2h")]
_LINES = "application/x-ndjson"


@router.get("/sends")
async def list_sends(
    call: Call,
    window: Paging,
    pending: Annotated[bool, Query(description="Only those that wait for a nonce or are in flight")] = False,
    recipient: Annotated[str | None, Query(pattern=r"^0x[0-9a-fA-F]{40}$")] = None,
    since: _Moment = None,
) -> Listing[SendView]:
    """Sends with their nonces, attempts and fees, and why each waits."""

    async def read(db: Connection, _: Revision) -> Listing[SendView]:
        start = _moment(since, await now(db)) if since else None
        page = await listings.sends(db, window, pending, recipient and checksummed(recipient.lower()), start)
        return listing(Page(await send_views(db, page.items), page.next), lambda view: view)

    return await call.inspect(
        "sends.ls", window.workflow, read, pending=pending, recipient=recipient, since=since
    )


def _moment(text: str, current: datetime, name: str = "since") -> datetime:
    try:
        return current - to_duration(text) if text[-1] in "smhd" else to_time(text)
    except BadValue as error:
        raise ApiError(Code.INVALID_REQUEST, f"{name}: {error}") from None


@router.get("/audit")
async def list_audit(
    call: Call,
    window: Paging,
    kind: AuditKind = AuditKind.CHANGE,
    actor: Annotated[str | None, Query(pattern=r"^[^\x00]{1,300}$")] = None,
    action: Annotated[
        str | None, Query(pattern=r"^[^\x00]{1,100}$", description="Such as runs.retry")
    ] = None,
    run: Annotated[UUID | None, Query(description="Only what concerns this run's lineage")] = None,
    since: _Moment = None,
    before: _Moment = None,
) -> Listing[AuditView]:
    """The audit log."""

    async def read(db: Connection, _: Revision) -> Listing[AuditView]:
        about = None
        if run:
            found = await find_run(db, run)
            if window.workflow not in (None, found.workflow_name):
                raise ApiError(Code.NOT_FOUND, f"there is no run {run}")
            lineage_id = found.lineage_id
            about = await runs.ids_in_lineage(db, lineage_id)
            about += [each.id for each in (await approvals.of_lineages(db, [lineage_id])).get(lineage_id, ())]
        current = await now(db)
        first = _moment(since, current) if since else None
        last = _moment(before, current, "before") if before else None
        wanted = listings.AuditFilter(actor, action, first, last, about)
        # A bulk change of several workflows' runs is under none of their names.
        within = replace(window, workflow=None) if run else window
        return await audit_listing(db, await listings.audit(db, within, kind, wanted))

    given = {"by": actor, "of": action, "run": run, "since": since, "before": before}
    return await call.inspect("audit.ls", window.workflow, read, kind=kind, **given)


@router.get("/plans/{plan}")
async def show_plan_outcome(
    call: Call, plan: Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
) -> PlanOutcome:
    """Whether the plan with this id has been applied. Ask it when the reply to a change was lost."""
    outcome = await call.inspect("plans.show", plan, lambda db, _: plan_outcome(db, plan))
    actor = call.actor
    if (actor.workflows is not None or actor.roles == {"starter"}) and outcome.by not in (None, actor.name):
        raise ApiError(Code.FORBIDDEN, f"the token {actor.name} can only ask about its own plans")
    return outcome


@router.get("/archive", response_class=StreamingResponse, responses={200: {"content": {_LINES: {}}}})
async def export_archive(call: Call, workflow: WorkflowFilter = None) -> StreamingResponse:
    """Runs, steps, sends and audit rows as JSON Lines, each with its `type`."""
    await call.inspect("archive.export", workflow, lambda db, _: now(db))
    return StreamingResponse(archive.export(call.database, workflow, json_writer()), 200, API_MARK, _LINES)
