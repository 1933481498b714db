"""/v1/runs."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from rflow_admin.calls import Call
from rflow_admin.routes.params import Paging
from rflow_admin.views.common import Listing
from rflow_admin.views.runs import RunDetail, RunSummary, find_run, run_detail, run_summary
from rflow_admin.wire import api_router
from rflow_engine.definitions import Revision
from rflow_journal import listings
from rflow_journal.base import Connection
from rflow_journal.runs import RunStatus

router = api_router("runs")


@router.get("/runs")
async def list_runs(
    call: Call,
    window: Paging,
    status: RunStatus | None = None,
    tx: Annotated[
        str | None, Query(pattern=r"^0x[0-9a-fA-F]{64}$", description="Sent, or triggered by")
    ] = None,
) -> Listing[RunSummary]:
    """Runs, newest first."""
    return await call.list("runs.ls", listings.runs, run_summary, window, status=status, tx_hash=tx)


@router.get("/runs/{id}")
async def show_run(call: Call, id: UUID) -> RunDetail:
    """One run with its steps, their attempts and their transactions."""

    async def read(db: Connection, _: Revision) -> RunDetail:
        return await run_detail(db, await find_run(db, id))

    return await call.inspect("runs.show", str(id), read)
