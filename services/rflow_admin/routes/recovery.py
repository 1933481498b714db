"""/v1/signers/{name}/recover."""

from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool

from rflow_admin import waiting
from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest, Words
from rflow_admin.changes.recovery import Recover
from rflow_admin.changes.submitting import submit
from rflow_admin.changes.targets import find_declared
from rflow_admin.problems import ApiError, Code
from rflow_admin.routes.params import NameInPath
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.workflows import definitions
from rflow_journal import jobs
from rflow_journal.base import Connection
from rflow_journal.job_documents import RecoveryRequest
from rflow_journal.jobs import Job
from rflow_journal.statuses import JobKind, JobStatus

router = api_router("signers")
_WAIT_FOR_SCAN = 45  # under the minute that proxies commonly allow a request

_Words = Annotated[list[Words], Field(max_length=1000)]


class RecoverRequest(ChangeRequest):
    paid: _Words = Field(default_factory=list)
    """Held payments that a found call has made, each as RUN or RUN:STEP, perhaps with =TX_HASH."""
    unpaid: _Words = Field(default_factory=list)
    """Payments that are to be sent, whatever has been found, or `all` that are held."""
    forget: _Words = Field(default_factory=list)
    """Found transactions for which no payment is to be held any more, or `all`."""
    cancel_pending: StrictBool = False
    """Races with no-ops whatever the keys have pending that the journal does not know."""


@router.post("/signers/{name}/recover", responses=REFUSALS)
async def recover(call: Call, name: NameInPath, request: RecoverRequest | None = None) -> ChangeReply:
    """Has an executor read the nonces that the journal does not know, and matches those with waiting payments."""
    call.actor.require("operator")
    request = request or RecoverRequest()

    async def start(db: Connection) -> UUID:
        find_declared((await definitions.load(db)).project.signers, name, "signer")
        await waiting.require_executor(db)
        return await jobs.add(
            db, JobKind.RECOVER, call.actor.name, RecoveryRequest(signer=name, races=False), name
        )

    job_id = await call.database.transact(start)

    async def ended(db: Connection) -> Job | None:
        job = await jobs.get(db, job_id)
        return job if job and job.status != JobStatus.RUNNING else None

    job = await waiting.until(call.database, ended, _WAIT_FOR_SCAN)
    if job is None:
        raise ApiError(Code.STILL_READING, "an executor is still reading the chain, and goes on. Ask again")
    if job.error:
        raise ApiError(Code.UNAVAILABLE, job.error)
    change = Recover(name, request.paid, request.unpaid, request.forget, request.cancel_pending)
    return await submit(call, change.after(job.result), request)
