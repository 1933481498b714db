"""/v1/signers, /v1/networks and /v1/channels."""

from contextlib import suppress
from functools import partial

from pydantic import StrictBool

from rflow_admin import waiting
from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.channels import ProveChannel
from rflow_admin.changes.networks import ResumeNetwork
from rflow_admin.changes.signers import Freeze, Unfreeze
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import NameInPath
from rflow_admin.wire import REFUSALS, api_router
from rflow_channels.delivery import DEADLINE
from rflow_journal import incidents
from rflow_values.errors import RflowError

router = api_router("signers, networks and channels")


class FreezeRequest(ChangeRequest):
    cancel_pending: StrictBool = False
    """Also race each open nonce with a no-op."""


@router.post("/signers/{name}/freeze", responses=REFUSALS)
async def freeze(call: Call, name: NameInPath, request: FreezeRequest | None = None) -> ChangeReply:
    """The emergency stop: no new nonce and no bump."""
    return await submit(call, Freeze(name, bool(request and request.cancel_pending)), request)


@router.post("/signers/{name}/unfreeze", responses=REFUSALS)
async def unfreeze(call: Call, name: NameInPath, request: ChangeRequest | None = None) -> ChangeReply:
    """Lifts an operator's freeze, or one that an unknown nonce caused."""
    return await submit(call, Unfreeze(name), request)


@router.post("/networks/{name}/resume", responses=REFUSALS)
async def resume_network(call: Call, name: NameInPath, request: ChangeRequest | None = None) -> ChangeReply:
    """Goes on after a reorg that was deeper than `max_reorg_depth`."""
    return await submit(call, ResumeNetwork(name), request)


@router.post("/channels/{name}/test", responses=REFUSALS)
async def test_channel(call: Call, name: NameInPath, request: ChangeRequest | None = None) -> ChangeReply:
    """Has a monitor deliver one message, and waits for how that went."""
    reply = await submit(call, ProveChannel(name), request)
    if reply.result:
        look = partial(incidents.outcome_of, notice_id=reply.result["notice_id"])
        with suppress(RflowError):  # the notice is queued, so no trouble while waiting may become an error
            reply.result |= await waiting.until(call.database, look, 3 * DEADLINE) or {}
    return reply
