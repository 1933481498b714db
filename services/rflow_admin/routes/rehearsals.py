"""/v1/rehearsals and /v1/sessions."""

from uuid import UUID, uuid4

from pydantic import BaseModel

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest, as_refusals
from rflow_admin.changes.sessions import CleanSessions
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import NameInBody, Paging
from rflow_admin.views.common import Listing
from rflow_admin.views.rehearsals import RehearsalView, SessionView, rehearsal_view, session_view
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.rehearsals import rehearsing
from rflow_engine.rehearsals.rehearsing import Script
from rflow_engine.workflows.definitions import Revision
from rflow_journal import audit, listings, notify, rehearsals
from rflow_journal.base import Connection, now
from rflow_journal.notify import Topic
from rflow_journal.statuses import AuditKind
from rflow_runtime.secrets import conceal

router = api_router("rehearsals")


class Started(BaseModel):
    id: UUID


class CleanRequest(ChangeRequest):
    workflow: NameInBody | None = None


@router.post("/rehearsals", status_code=202, responses=REFUSALS)
async def start_rehearsal(call: Call, script: Script) -> Started:
    """Has an executor play a workflow on a made-up trigger, or on a past range of blocks. Nothing is signed or sent."""
    call.actor.require("operator")
    started = Started(id=uuid4())
    name = script.workflow

    async def start(db: Connection, revision: Revision) -> Started:
        with as_refusals():
            project = rehearsing.project_for(revision.project, script)
            if script.trigger is None:
                rehearsing.network_of_range(project.workflows[name], script)
            else:
                rehearsing.made_up_firing(project, script, {}, await now(db))
        shown, live = conceal(script.model_dump())
        await rehearsals.add(db, started.id, name, call.actor.name, live["value"] if live else shown)
        arguments = {"id": started.id, "from_block": script.from_block, "to_block": script.to_block}
        await audit.record(
            db,
            AuditKind.CHANGE,
            actor=call.actor.name,
            action="rehearsals.start",
            target=name,
            workflow_name=name,
            args=arguments,
        )
        await notify.send(db, Topic.REHEARSALS)
        return started

    return await call.transact(start)


@router.get("/rehearsals/{id}")
async def show_rehearsal(call: Call, id: UUID, runs: bool = True) -> RehearsalView:
    """Its progress and its report. Without `runs` it is cheap to poll."""
    return await call.inspect(
        "rehearsals.show", str(id), lambda db, _: rehearsal_view(db, id, with_runs=runs)
    )


@router.get("/sessions")
async def list_sessions(call: Call, window: Paging) -> Listing[SessionView]:
    """The rehearsals that are running or left over."""
    return await call.list("sessions.ls", listings.sessions, session_view, window)


@router.post("/sessions/clean", responses=REFUSALS)
async def clean_sessions(call: Call, request: CleanRequest | None = None) -> ChangeReply:
    """Removes rehearsals and their reports."""
    return await submit(call, CleanSessions(request.workflow if request else None), request)
