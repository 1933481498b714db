"""/v1/runs."""

from typing import Annotated, Self
from uuid import UUID

from fastapi import Query
from pydantic import StrictBool, model_validator

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.cancel import CancelRun, CancelRuns, DismissRun, DismissRuns
from rflow_admin.changes.close import CloseRun, CloseRuns
from rflow_admin.changes.outcomes import OutcomesRequest
from rflow_admin.changes.retry import RetryRun, RetryRuns
from rflow_admin.changes.submitting import submit
from rflow_admin.problems import ApiError, Code
from rflow_admin.routes.params import ItemPaging, NameInBody, Paging
from rflow_admin.triggers import keys
from rflow_admin.views.common import Listing, listing
from rflow_admin.views.runs import RunDetail, RunSummary, find_run, run_detail, run_summary
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.workflows.definitions import Revision
from rflow_journal import listings, runs
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus
from rflow_project.models.workflows import MAX_COMBINATIONS
from rflow_runtime.secrets import redact

router = api_router("runs")


@router.get("/runs")
async def list_runs(
    call: Call,
    window: Paging,
    status: RunStatus | None = None,
    tx: Annotated[
        str | None, Query(pattern=r"^0x[0-9a-fA-F]{64}$", description="Sent, or triggered by")
    ] = None,
    key: Annotated[
        str | None,
        Query(max_length=2000, pattern=r"^[^\x00]*$", description="Its trigger's. It needs `workflow`"),
    ] = None,
) -> Listing[RunSummary]:
    """Runs, newest first."""
    if key is None:
        return await call.list("runs.ls", listings.runs, run_summary, window, status=status, tx_hash=tx)
    if (workflow := window.workflow) is None:
        raise ApiError(Code.INVALID_REQUEST, "key: give the workflow too, since each has its own keys")

    async def read(db: Connection, _: Revision) -> Listing[RunSummary]:
        identities = keys.identities_for_search(key)
        firsts = [run_id for _, run_id in await runs.claimed(db, workflow, identities, MAX_COMBINATIONS)]
        return listing(await listings.runs(db, window, status, tx, firsts), run_summary)

    return await call.inspect("runs.ls", workflow, read, status=status, tx_hash=tx, key=redact(key))


@router.get("/runs/{id}")
async def show_run(call: Call, id: UUID, page: ItemPaging) -> RunDetail:
    """One run with its steps, their attempts and their transactions."""

    async def read(db: Connection, _: Revision) -> RunDetail:
        return await run_detail(db, await find_run(db, id), page)

    return await call.inspect("runs.show", str(id), read)


class BulkRequest(ChangeRequest):
    error_kind: NameInBody | None = None
    workflow: NameInBody | None = None
    status: RunStatus | None = None

    @model_validator(mode="after")
    def _is_narrowed(self) -> Self:
        if self.workflow is None and self.status is None:
            raise ValueError("give a workflow, a status or both")
        return self


class BulkRetryRequest(BulkRequest):
    include_rejected: StrictBool = False
    """Take runs whose send an approver rejected, too."""


class CloseRequest(ChangeRequest):
    @model_validator(mode="after")
    def _says_why(self) -> Self:
        if self.confirm and not (self.reason or "").strip():
            raise ValueError("give a reason, which says how it was settled")
        return self


class BulkCloseRequest(CloseRequest):
    workflow: NameInBody | None = None
    status: RunStatus | None = None
    flagged: StrictBool = False
    """Only flagged runs."""

    @model_validator(mode="after")
    def _is_narrowed(self) -> Self:
        if self.status is None and not self.flagged:
            raise ValueError("give a status, or flagged")
        return self


@router.post("/runs/retry", responses=REFUSALS)
async def retry_runs(call: Call, request: BulkRetryRequest) -> ChangeReply:
    """Retries many runs, by default the dead letters. The plan lists those that it leaves out."""
    return await submit(
        call,
        RetryRuns(
            request.workflow,
            request.status or RunStatus.DEAD_LETTER,
            request.error_kind,
            request.include_rejected,
        ),
        request,
    )


@router.post("/runs/cancel", responses=REFUSALS)
async def cancel_runs(call: Call, request: BulkRequest) -> ChangeReply:
    """Cancels many unfinished runs. The plan lists those that it leaves out."""
    return await submit(call, CancelRuns(request.workflow, request.status, request.error_kind), request)


@router.post("/runs/dismiss", responses=REFUSALS)
async def dismiss_runs(call: Call, request: BulkRequest) -> ChangeReply:
    """Dismisses many dead letters. The plan lists those that it leaves out."""
    return await submit(call, DismissRuns(request.workflow, request.status, request.error_kind), request)


@router.post("/runs/close", responses=REFUSALS)
async def close_runs(call: Call, request: BulkCloseRequest) -> ChangeReply:
    """Closes many lineages. The plan lists those that it leaves out."""
    return await submit(call, CloseRuns(request.workflow, request.status, None, request.flagged), request)


@router.post("/runs/{id}/close", responses=REFUSALS)
async def close_run(call: Call, id: UUID, request: CloseRequest | None = None) -> ChangeReply:
    """Records that a lineage was settled outside rflow. It clears its flags, and nothing acts on it again."""
    return await submit(call, CloseRun(id), request)


@router.post("/runs/{id}/retry", responses=REFUSALS)
async def retry_run(call: Call, id: UUID, request: OutcomesRequest | None = None) -> ChangeReply:
    """A `failed` or `dead_letter` run goes on from its failed step, under the current steps."""
    request = request or OutcomesRequest()
    return await submit(call, RetryRun(id, request.paid, request.unpaid), request)


@router.post("/runs/{id}/cancel", responses=REFUSALS)
async def cancel_run(call: Call, id: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """An unfinished run becomes `cancelled`."""
    return await submit(call, CancelRun(id), request)


@router.post("/runs/{id}/dismiss", responses=REFUSALS)
async def dismiss_run(call: Call, id: UUID, request: ChangeRequest | None = None) -> ChangeReply:
    """A dead letter that needs no more attention becomes `failed`."""
    return await submit(call, DismissRun(id), request)
