"""What a starter, or a token that is limited to some workflows, may reach. Whatever is not listed here is refused."""

from contextlib import suppress
from uuid import UUID

from fastapi import Request

from rflow_admin.calls import Caller
from rflow_admin.problems import ApiError, Code
from rflow_engine.workflows import definitions
from rflow_journal import approvals, runs
from rflow_journal.base import Connection

_DERIVE = "/v1/address-sets/{set}/derive"  # with a limited token, for a set that one of its workflows watches
_FOR_STARTERS = {
    _DERIVE,
    "/v1/runs",
    "/v1/runs/{id}",
    "/v1/runs/{id}/result",
    "/v1/runs/{id}/signals/{name}",
    "/v1/workflows/{workflow}/trigger",
}
# Given a `workflow`, these show and change nothing of any other.
_LISTS = "activity approvals archive audit circuits cursors delays runs sends sessions values waits workflows"
_BY_QUERY = {
    f"/v1/{name}"
    for name in (*_LISTS.split(), "ledger", "ledger/export", "ledger/summary", "lineages", "search")
}
_BY_BODY = {f"/v1/runs/{verb}" for verb in ("retry", "cancel", "dismiss", "close")} | {"/v1/values/set"}


async def check(caller: Caller, route: str, request: Request) -> None:
    actor = caller.actor
    if route in ("/v1/me", "/v1/plans/{plan}"):
        return
    if actor.roles == {"starter"} and route not in _FOR_STARTERS:
        raise ApiError(
            Code.FORBIDDEN,
            f"the token {actor.name} can only start, signal and read runs, and derive addresses",
        )
    if actor.workflows is not None and route == _DERIVE:
        project = (await caller.database.transact(definitions.load)).project
        own = [project.workflows[name] for name in actor.workflows if name in project.workflows]
        if any(request.path_params["set"] in workflow.trigger.watched_sets for workflow in own):
            return
    if actor.workflows is not None and await _workflow_of(caller, route, request) not in actor.workflows:
        hint = " Name one as `workflow`." if route in _BY_QUERY | _BY_BODY else ""
        names = ", ".join(sorted(actor.workflows))
        raise ApiError(Code.FORBIDDEN, f"the token {actor.name} is limited to the workflows {names}.{hint}")


async def _workflow_of(caller: Caller, route: str, request: Request) -> str | None:
    """The one workflow that the call is about, if there is one."""
    path = request.path_params
    if route in _BY_QUERY:
        return request.query_params.get("workflow")
    if route in _BY_BODY:
        body = await request.json() if await request.body() else None
        name = body.get("workflow") if isinstance(body, dict) else None
        return name if isinstance(name, str) else None
    if "workflow" in path:
        return str(path["workflow"])
    with suppress(ValueError):
        if route.startswith(("/v1/runs/{id}", "/v1/lineages/{id}")) or "run" in path:
            return await caller.database.transact(_of_run, UUID(path.get("id") or path["run"]))
        if route.startswith("/v1/approvals/{id}"):
            return await caller.database.transact(_of_approval, UUID(path["id"]))
    return None


async def _of_run(db: Connection, run_id: UUID) -> str | None:
    return next(iter(await runs.workflow_names(db, [run_id])), None)


async def _of_approval(db: Connection, approval_id: UUID) -> str | None:
    request = await approvals.get(db, approval_id)
    return request.workflow_name if request else None
