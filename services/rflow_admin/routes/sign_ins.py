"""/v1/sign-ins."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest, Words
from rflow_admin.changes.sign_ins import EndSignIns
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import After, Limit, window_of
from rflow_admin.views.common import Listing, view_of
from rflow_admin.wire import REFUSALS, api_router
from rflow_journal import sign_ins

router = api_router("sign-ins")


class SignInView(BaseModel):
    id: UUID
    actor: str
    issuer: str | None
    """Null for one that was made with a token."""
    created_at: datetime
    expires_at: datetime


class EndRequest(ChangeRequest):
    actor: Words
    """A person's email address, or a token's name."""


@router.get("/sign-ins")
async def list_sign_ins(call: Call, limit: Limit = 50, after: After = None) -> Listing[SignInView]:
    """Who is signed in to the console."""
    window = window_of(limit, after)
    return await call.list("sign-ins.ls", sign_ins.page, lambda each: view_of(SignInView, each), window)


@router.post("/sign-ins/end", responses=REFUSALS)
async def end_sign_ins(call: Call, request: EndRequest) -> ChangeReply:
    """Ends every sign-in of one person or token, on all replicas."""
    return await submit(call, EndSignIns(request.actor), request)
