"""/v1/status, /v1/state and /v1/doctor."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel

from rflow_admin.calls import Call
from rflow_admin.doctor.findings import Diagnosis
from rflow_admin.doctor.setup import check_setup
from rflow_admin.doctor.stuck import check_flags, check_stuck_work
from rflow_admin.routes.params import ItemPaging, Limit, WorkflowFilter
from rflow_admin.views.activity import Activity, read_activity
from rflow_admin.views.state import State, read_state
from rflow_admin.views.status import Status, read_status
from rflow_admin.wire import api_router
from rflow_engine.workflows.definitions import Revision
from rflow_journal.base import Connection, now
from rflow_journal.listings import Window

router = api_router("status")


@router.get("/status")
async def status(call: Call) -> Status:
    """Services, networks, signers and workflows. It is meant for polling, so it is not audited."""
    return await call.transact(read_status)


@router.get("/state")
async def inspect_state(
    call: Call, items: ItemPaging, workflow: WorkflowFilter = None, limit: Limit = 50
) -> State:
    """Runs by status, and the newest waits, delays, approvals, cursors, breakers and repairs."""
    window = Window(limit, workflow=workflow)
    return await call.inspect(
        "state.inspect", workflow, lambda db, revision: read_state(db, revision.project, window, items)
    )


@router.get("/doctor")
async def doctor(call: Call, deep: bool = False, workflow: WorkflowFilter = None) -> Diagnosis:
    """What is wrong with the deployment, and with `deep` what work is stuck."""

    async def read(db: Connection, revision: Revision) -> Diagnosis:
        findings = [
            found async for found in check_setup(db, revision.project, await read_status(db, revision))
        ]
        findings += [found async for found in check_flags(db)]
        if deep:
            findings += [found async for found in check_stuck_work(db, revision.project)]
        findings = [found for found in findings if workflow is None or found.workflow in (None, workflow)]
        return Diagnosis(healthy=not findings, findings=findings)

    return await call.inspect("doctor", workflow, read, deep=deep)


@router.get("/activity")
async def show_activity(
    call: Call, hours: Annotated[int, Query(ge=1, le=24)] = 1, workflow: WorkflowFilter = None
) -> Activity:
    """The runs that ended, in 60 buckets."""
    return await call.inspect("activity", workflow, lambda db, _: read_activity(db, hours, workflow))


class Me(BaseModel):
    name: str
    roles: list[str]
    workflows: list[str] | None
    """The only ones that it may touch, if it is limited."""


@router.get("/me")
async def show_me(call: Call) -> Me:
    """The token's name and roles."""
    await call.inspect("me", call.actor.name, lambda db, _: now(db))
    actor = call.actor
    return Me(
        name=actor.name,
        roles=sorted(actor.roles),
        workflows=sorted(actor.workflows) if actor.workflows else None,
    )
