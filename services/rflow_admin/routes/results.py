"""/v1/runs/{id}/result."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Request

from rflow_admin.calls import Call
from rflow_admin.settlement_watch import SettlementWatch
from rflow_admin.views.results import RunResult, read_result
from rflow_admin.views.runs import find_run
from rflow_admin.wire import api_router

router = api_router("runs")


@router.get("/runs/{id}/result")
async def show_result(
    call: Call,
    id: UUID,
    http: Request,
    wait: Annotated[
        float, Query(ge=0, le=60, description="Seconds that it may wait for the run to settle")
    ] = 0,
) -> RunResult:
    """The result of the run's lineage. It follows replays."""
    if wait:
        watch: SettlementWatch = http.app.state.admin.settlements
        await watch.wait((await call.database.transact(find_run, id)).lineage_id, wait)
    return await call.inspect("runs.result", str(id), lambda db, _: read_result(db, id))
