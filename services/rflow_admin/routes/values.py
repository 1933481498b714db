"""/v1/values."""

from typing import Annotated, Any, Literal, Self

from fastapi import Query
from pydantic import model_validator

from rflow_admin.calls import Call
from rflow_admin.changes.base import ChangeReply, ChangeRequest, Words
from rflow_admin.changes.submitting import submit
from rflow_admin.changes.values import SetValue
from rflow_admin.routes.params import NameInBody, NamespaceFilter, Paging
from rflow_admin.views import values
from rflow_admin.views.common import Listing
from rflow_admin.views.values import ValueView
from rflow_admin.wire import REFUSALS, api_router
from rflow_runtime.secrets import redact

router = api_router("values")


class ValueRequest(ChangeRequest):
    workflow: NameInBody | None = None
    namespace: NameInBody | None = None
    key: Words
    kind: Literal["counter", "state"] | None = None
    """Needed only where both are kept."""
    value: Any
    """Null clears a state."""

    @model_validator(mode="after")
    def _has_one_owner(self) -> Self:
        if (self.workflow is None) == (self.namespace is None):
            raise ValueError("give either a workflow or a namespace")
        return self


@router.get("/values")
async def list_values(
    call: Call,
    window: Paging,
    namespace: NamespaceFilter = None,
    key: Annotated[str | None, Query(max_length=2000)] = None,
) -> Listing[ValueView]:
    """Counters and state."""
    shown_key = redact(key)
    return await call.inspect(
        "values.ls",
        window.workflow,
        lambda db, _: values.list_values(db, window, namespace, shown_key),
        namespace=namespace,
        key=shown_key,
    )


@router.post("/values/set", responses=REFUSALS)
async def set_value(call: Call, request: ValueRequest) -> ChangeReply:
    """Sets a counter's total or a state's value."""
    change = SetValue(request.key, request.workflow, request.namespace, request.kind, request.value)
    return await submit(call, change, request)
