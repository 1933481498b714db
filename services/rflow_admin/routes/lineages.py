"""Checkpoints, replay and rollback, under /v1/runs."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any
from uuid import UUID

from fastapi import Request
from pydantic import Field, StrictBool

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest, Words
from rflow_admin.changes.outcomes import OutcomesRequest
from rflow_admin.changes.replay import ReplayRun
from rflow_admin.changes.rollback import RollBack
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import ItemPaging, NameInPath
from rflow_admin.views.checkpoints import Checkpoint, CheckpointDetail, checkpoint_detail, checkpoints_of
from rflow_admin.views.common import ItemPage, Listing
from rflow_admin.views.rollbacks import RollbackView, rollback_log
from rflow_admin.views.runs import find_run
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.workflows.definitions import Revision
from rflow_journal import steps
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus
from rflow_values.errors import RflowError

router = api_router("rollback and replay")
_LOOK_EVERY = 0.1


class ReplayRequest(ChangeRequest):
    from_checkpoint_id: Words | None = None
    """The new run starts just after it. By default it starts at the beginning."""
    metadata: dict[str, Any] | None = None


class RollbackRequest(OutcomesRequest):
    metadata: dict[str, Any] | None = None
    allow_partial: StrictBool = False
    """Undo what can be undone, even if some step cannot."""
    wait: Annotated[float, Field(ge=0, le=86_400)] = 0
    """Seconds that the reply may wait for the compensations."""


@router.get("/runs/{id}/checkpoints")
async def list_checkpoints(call: Call, id: UUID) -> Listing[Checkpoint]:
    """Oldest first: one at the start, and one after each completed step."""

    async def read(db: Connection, _: Revision) -> Listing[Checkpoint]:
        found = checkpoints_of(await find_run(db, id), (await steps.of_runs(db, [id]))[id])
        return Listing(items=list(found.values()))

    return await call.inspect("runs.checkpoints", str(id), read)


@router.get("/runs/{id}/checkpoints/{checkpoint}")
async def show_checkpoint(call: Call, id: UUID, checkpoint: NameInPath) -> CheckpointDetail:
    """One checkpoint, with the trigger and the outputs so far."""

    async def read(db: Connection, _: Revision) -> CheckpointDetail:
        return checkpoint_detail(await find_run(db, id), (await steps.of_runs(db, [id]))[id], checkpoint)

    return await call.inspect("runs.checkpoints", str(id), read, checkpoint=checkpoint)


@router.get("/runs/{id}/rollback-log")
async def show_rollback_log(call: Call, id: UUID, page: ItemPaging) -> Listing[RollbackView]:
    """Each rollback, with its reason and metadata, and each compensation's outcome."""

    async def read(db: Connection, _: Revision) -> Listing[RollbackView]:
        return Listing(items=await rollback_log(db, await find_run(db, id), page))

    return await call.inspect("runs.rollback-log", str(id), read)


@router.post("/runs/{id}/replay", responses=REFUSALS)
async def replay_run(call: Call, id: UUID, request: ReplayRequest | None = None) -> ChangeReply:
    """Makes a new run of the same lineage. Steps up to its last confirmed send are taken from the record."""
    request = request or ReplayRequest()
    return await submit(call, ReplayRun(id, request.from_checkpoint_id, request.metadata), request)


@router.post("/runs/{id}/rollback", responses=REFUSALS)
async def roll_back_run(
    call: Call, id: UUID, http: Request, request: RollbackRequest | None = None
) -> ChangeReply:
    """Runs the `compensate` of every completed step, last first. It makes no new run."""
    request = request or RollbackRequest()
    reply = await submit(
        call, RollBack(id, request.metadata, request.allow_partial, request.paid, request.unpaid), request
    )
    database = call.database
    if reply.applied and request.wait:
        # The change is made by now, so no trouble while waiting may turn the reply into an error.
        with suppress(TimeoutError, RflowError):
            async with asyncio.timeout(request.wait):
                while (run := await database.transact(find_run, id)).status == RunStatus.ROLLING_BACK:
                    if await http.is_disconnected():
                        return reply
                    await asyncio.sleep(_LOOK_EVERY)
                latest = (await database.transact(rollback_log, run, ItemPage(0)))[0]
                reply.result = latest.model_dump(
                    include={"status", "checkpoint_restored", "reversed_at", "error"}
                )
    return reply
