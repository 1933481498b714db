"""/v1/ledger: its lines and totals, and the jobs that compare it with the chain."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from rflow_admin import waiting
from rflow_admin.calls import Call, Caller
from rflow_admin.changes.base import as_refusals, wrong_state
from rflow_admin.problems import API_MARK, ApiError, Code
from rflow_admin.routes.ledger_params import LedgerQuery, period_of
from rflow_admin.routes.params import After, Limit, NameInBody, window_of
from rflow_admin.routes.rehearsals import Started
from rflow_admin.views import ledger as views
from rflow_admin.views.common import Listing
from rflow_admin.views.ledger import ExportFormat, LedgerLine, LedgerPage, LedgerSummary
from rflow_admin.views.reconciliations import (
    Balances,
    Reconciliation,
    ReconciliationSummary,
    balances_view,
    reconciliation_summary,
    reconciliation_view,
)
from rflow_admin.wire import REFUSALS, api_router, json_writer
from rflow_engine.ledger.units import Units
from rflow_engine.workflows.definitions import Revision
from rflow_journal import jobs, ledger, tokens
from rflow_journal.base import Connection
from rflow_journal.job_documents import Period
from rflow_journal.jobs import Job
from rflow_journal.ledger_queries import Grouping, LineFilter
from rflow_journal.statuses import JobKind
from rflow_project.models.project import Project
from rflow_values.errors import BadValue, declared

router = api_router("ledger")
_MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/x-ndjson"}
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_WAIT_FOR_BOOKS = 3

_Word = Annotated[str, Field(pattern=r"^[^\x00]{1,100}$")]
_Block = Annotated[int, Field(ge=0, lt=2**62, strict=True)]


class _JobRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    timezone: _Word = "UTC"
    network: NameInBody | None = None
    signer: NameInBody | None = None


class BalancesRequest(_JobRequest):
    at: _Word
    """A day or a month."""


class ReconcileRequest(_JobRequest):
    from_block: _Block | None = None
    to_block: _Block | None = None
    """By default, the newest that is confirmed."""
    from_: _Word | None = Field(None, alias="from")
    to: _Word | None = None


async def _wait_for_ledger(call: Caller) -> None:
    """Waits briefly for unbooked sends and unread tokens. A first payment is booked before its decimals are read."""

    async def has_caught_up(db: Connection) -> bool | None:
        is_behind = await tokens.list_all(db, only_unread=True) or await ledger.count_unbooked(db)
        return None if is_behind and await waiting.has_executor(db) else True

    await waiting.until(call.database, has_caught_up, _WAIT_FOR_BOOKS)


@router.get("/ledger")
async def list_lines(
    call: Call,
    query: LedgerQuery,
    limit: Limit = 50,
    after: Annotated[str | None, Query(pattern=r"^[0-9]{1,17}-[0-9]{1,18}$")] = None,
    order: Literal["oldest", "newest"] = "oldest",
) -> LedgerPage:
    """What left and reached each account."""

    async def read(db: Connection, revision: Revision) -> LedgerPage:
        time, _, seq = (after or "").partition("-")
        place = (_EPOCH + int(time) * _MICROSECOND, int(seq)) if after else None
        wanted = await query.line_filter(db, revision.project)
        lines, end = await views.read_lines(
            db, revision.project, wanted, place, limit, newest_first=order == "newest"
        )
        return LedgerPage(
            items=list(map(LedgerLine.model_validate, lines)),
            next=f"{(end[0] - _EPOCH) // _MICROSECOND}-{end[1]}" if end else None,
            unbooked=await ledger.count_unbooked(db),
        )

    await _wait_for_ledger(call)
    return await call.inspect("ledger.ls", query.workflow, read, **query.audited)


@router.get("/ledger/summary")
async def summarize(call: Call, query: LedgerQuery, by: Grouping = "token") -> LedgerSummary:
    """Totals of each kind of line."""

    async def read(db: Connection, project: Project, wanted: LineFilter) -> LedgerSummary:
        totals = await views.read_totals(db, project, wanted, by)
        return LedgerSummary(items=totals, unbooked=await ledger.count_unbooked(db))

    await _wait_for_ledger(call)
    return await call.database.transact(read, *await _audited(call, "ledger.summary", query))


@router.get(
    "/ledger/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}, **REFUSALS},
)
async def export(call: Call, query: LedgerQuery, format: ExportFormat = "csv") -> StreamingResponse:
    """All the lines. It is refused while any would be missing."""
    await _wait_for_ledger(call)
    project, wanted = await _audited(call, "ledger.export", query)
    if count := await call.database.transact(ledger.count_unbooked):
        raise wrong_state(
            f"the ledger still lacks {count} send(s) of an earlier release, which an executor books"
        )
    lines = views.export(call.database, project, wanted, format, json_writer())
    return StreamingResponse(lines, 200, API_MARK, _MEDIA_TYPES[format])


async def _audited(call: Caller, action: str, query: LedgerQuery) -> tuple[Project, LineFilter]:
    """The project and the query's filter, audited. The long read follows, outside the SERIALIZABLE transaction."""

    async def check(db: Connection, revision: Revision) -> tuple[Project, LineFilter]:
        return revision.project, await query.line_filter(db, revision.project)

    return await call.inspect(action, query.workflow, check, **query.audited)


async def _start(call: Caller, kind: JobKind, request: _JobRequest, period: Period) -> Started:
    async def start(db: Connection, revision: Revision) -> Started:
        project = revision.project
        with as_refusals():
            if request.network:
                project.network(request.network)
            if request.signer:
                declared(project.signers, request.signer, "signer")
            has_blocks = period["from_block"] is not None or period["to_block"] is not None
            if has_blocks and request.network is None and len(project.networks) > 1:
                raise BadValue(f"blocks are of one network. Name it: {', '.join(project.networks)}")
        await waiting.require_executor(db)
        return Started(id=await jobs.add(db, kind, call.actor.name, period))

    await _wait_for_ledger(call)
    given = request.model_dump(by_alias=True)
    return await call.inspect(f"ledger.{kind}", None, start, **given)


def _period(request: _JobRequest, first: str | None, last: str | None) -> Period:
    with as_refusals():
        since, before = (
            int(each.timestamp()) if each else None for each in period_of(first, last, request.timezone)
        )
    return Period(
        from_block=None,
        to_block=None,
        since=since,
        before=before,
        network=request.network,
        signer=request.signer,
    )


async def _job(call: Caller, kind: JobKind, job_id: UUID) -> tuple[Job, Units]:
    """The job, and the units to show its amounts in. It is polled, so only its start is audited."""

    async def read(db: Connection, revision: Revision) -> tuple[Job, Units]:
        job = await jobs.get(db, job_id)
        if job is None or job.kind != kind:
            raise ApiError(Code.NOT_FOUND, f"there is no such job: {job_id}")
        return job, await Units.load(db, revision.project)

    if (await call.transact(read))[0].result:
        await _wait_for_ledger(call)
    return await call.transact(read)


@router.post("/ledger/balances", status_code=202, responses=REFUSALS)
async def start_balances(call: Call, request: BalancesRequest) -> Started:
    """Has an executor read each account's balances at the start and the end of a day."""
    return await _start(call, JobKind.BALANCES, request, _period(request, request.at, request.at))


@router.get("/ledger/balances/{id}")
async def show_balances(call: Call, id: UUID) -> Balances:
    return balances_view(*await _job(call, JobKind.BALANCES, id))


@router.post("/ledger/reconciliations", status_code=202, responses=REFUSALS)
async def start_reconciliation(call: Call, request: ReconcileRequest) -> Started:
    """Has an executor read the chain afresh, and compare it with the ledger."""
    if (request.from_block is None) == (request.from_ is None) or None not in (request.to_block, request.to):
        raise ApiError(
            Code.INVALID_REQUEST, "say where to begin, by a block or by a date, and at most one way to end"
        )
    if request.to_block is not None and request.to_block < (request.from_block or 0):
        raise ApiError(Code.INVALID_REQUEST, "`from_block` is after `to_block`")
    period = _period(request, request.from_, request.to)
    period["from_block"] = request.from_block
    period["to_block"] = request.to_block
    period["acknowledges"] = "operator" in call.actor.roles
    return await _start(call, JobKind.RECONCILE, request, period)


@router.get("/ledger/reconciliations")
async def list_reconciliations(
    call: Call, limit: Limit = 50, after: After = None
) -> Listing[ReconciliationSummary]:
    """Newest first, with the unattended ones."""
    window = window_of(limit, after)
    return await call.list(
        "ledger.reconciliations", jobs.page, reconciliation_summary, window, kind=JobKind.RECONCILE
    )


@router.get("/ledger/reconciliations/{id}")
async def show_reconciliation(call: Call, id: UUID) -> Reconciliation:
    return reconciliation_view(*await _job(call, JobKind.RECONCILE, id))
