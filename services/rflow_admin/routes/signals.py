"""Signals: through the API with a token, or under /hooks at a URL that is its own proof."""

from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, Field

from rflow_admin.calls import Call
from rflow_admin.changes import signals
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.results import SignalResult
from rflow_admin.changes.signals import SendSignal
from rflow_admin.changes.submitting import submit
from rflow_admin.problems import ApiError, Code, documented
from rflow_admin.queues import Queue, Queues
from rflow_admin.routes.params import NameInPath
from rflow_admin.triggers.deliveries import Delivery
from rflow_admin.views.runs import find_run
from rflow_admin.wire import REFUSALS, api_router, json_reply, read_body
from rflow_engine.lineages.account import load_account
from rflow_engine.workflows import definitions
from rflow_journal import locks
from rflow_journal.base import Connection
from rflow_project.models.action import AwaitedSignal
from rflow_runtime import signal_urls
from rflow_runtime.service import Service

router = api_router("runs")
hooks = APIRouter(tags=["webhooks"], responses=documented(400, 404, 409, 413, 422, 503))


class SignalRequest(ChangeRequest):
    body: Any = Field(default_factory=dict)
    """What the wait gives as `body`."""


class SignalTaken(BaseModel):
    duplicate: bool


@router.post("/runs/{id}/signals/{name}", responses=REFUSALS)
async def send_signal(
    call: Call, id: UUID, name: NameInPath, request: SignalRequest | None = None
) -> ChangeReply:
    """Ends a `wait_for` of this signal, now or when the run reaches it."""
    request = request or SignalRequest()
    return await submit(call, SendSignal(id, name, request.body), request)


@hooks.post("/hooks/signals/{name}/{token}", status_code=202, response_model=SignalTaken)
async def receive_signal(name: NameInPath, token: Annotated[str, Path()], request: Request) -> Response:
    """Where `signal_url` leads. The request's body is the signal's. Like a webhook, it is not audited."""
    admin: Service = request.app.state.admin
    lineage_id = signal_urls.lineage_of(admin.revision.project.config, admin.settings.variables, name, token)
    if lineage_id is None:
        raise ApiError(Code.NOT_FOUND, "there is no signal at this URL")
    contents = Delivery.of(dict(request.headers), await read_body(request)).contents()
    body = contents.get("form", contents["body"])
    queues: Queues = request.app.state.admin.queues
    result = await queues.run(Queue.WEBHOOK, lambda pool, _: pool.try_once(_take, lineage_id, name, body))
    return json_reply(SignalTaken(duplicate=result["duplicate"]), 202)


async def _take(db: Connection, lineage_id: UUID, name: str, body: Any) -> SignalResult:
    await locks.lock_revision(db)
    account = await load_account(db, await find_run(db, lineage_id), lock=True)
    project = (await definitions.load(db)).project
    return await signals.deliver(
        db, account, await signals.admit(db, project, account, AwaitedSignal(name, "url"), body)
    )
