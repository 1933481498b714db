"""/v1/circuits."""

from typing import Annotated, Self, cast

from pydantic import Field, StrictBool, StrictInt, model_validator

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest
from rflow_admin.changes.circuit import ConfigureCircuit, ResetCircuit
from rflow_admin.changes.submitting import submit
from rflow_admin.routes.params import NameInPath, Paging
from rflow_admin.views import workflows
from rflow_admin.views.common import Listing
from rflow_admin.views.workflows import CircuitView
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.workflows.definitions import Revision
from rflow_journal.base import Connection, now
from rflow_journal.documents import CircuitOverride
from rflow_values.durations import MAX_DURATION

router = api_router("circuits")


class CircuitRequest(ChangeRequest):
    enabled: StrictBool | None = None
    failure_threshold: Annotated[StrictInt, Field(ge=1, le=1000)] | None = None
    reset_timeout_ms: Annotated[StrictInt, Field(ge=1, le=MAX_DURATION.days * 86_400_000)] | None = None

    @property
    def settings(self) -> CircuitOverride:
        return cast(
            CircuitOverride, self.model_dump(exclude=set(ChangeRequest.model_fields), exclude_none=True)
        )

    @model_validator(mode="after")
    def _sets_something(self) -> Self:
        if not self.settings:
            raise ValueError("give enabled, failure_threshold or reset_timeout_ms")
        return self


@router.get("/circuits")
async def list_circuits(call: Call, window: Paging) -> Listing[CircuitView]:
    """The breakers that the file declares, or that `circuit set` has configured."""
    return await call.inspect(
        "circuit.ls",
        window.workflow,
        lambda db, revision: workflows.list_circuits(db, revision.project, window),
    )


@router.get("/circuits/{workflow}")
async def show_circuit(call: Call, workflow: NameInPath) -> CircuitView:
    """One breaker's state, failures and settings."""

    async def read(db: Connection, revision: Revision) -> CircuitView:
        state = await workflows.find_workflow(db, revision.project, workflow)
        return workflows.circuit_view(revision.project, state, await now(db))

    return await call.inspect("circuit.show", workflow, read)


@router.post("/circuits/{workflow}/reset", responses=REFUSALS)
async def reset_circuit(
    call: Call, workflow: NameInPath, request: ChangeRequest | None = None
) -> ChangeReply:
    """Closes the breaker. It lifts the breaker's pause and no other."""
    return await submit(call, ResetCircuit(workflow), request)


@router.post("/circuits/{workflow}/configure", responses=REFUSALS)
async def configure_circuit(call: Call, workflow: NameInPath, request: CircuitRequest) -> ChangeReply:
    """Overrides the file until the workflow's `circuit_breaker` is next edited."""
    return await submit(call, ConfigureCircuit(workflow, request.settings), request)
