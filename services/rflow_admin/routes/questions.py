"""The routes that answer people's questions: was it paid, should it go out, what is wrong, and what is left."""

from dataclasses import replace
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query

from rflow_admin.calls import Call
from rflow_admin.changes.base import Context
from rflow_admin.problems import ApiError, Code
from rflow_admin.routes.params import ItemPaging, Paging, WorkflowFilter
from rflow_admin.views import lineages
from rflow_admin.views.budgets import BudgetView, list_budgets
from rflow_admin.views.common import ItemPage, Listing
from rflow_admin.views.lineage_detail import LineageDetail, lineage_detail
from rflow_admin.views.lineages import LineagePage, Selection
from rflow_admin.views.names import Directory, Names, read_directory
from rflow_admin.views.problems import Problems, read_problems
from rflow_admin.views.review import Review, read_review
from rflow_admin.views.search import SearchResult, search
from rflow_admin.wire import api_router
from rflow_engine.workflows import upgrading
from rflow_engine.workflows.definitions import Revision
from rflow_journal import audit, runs
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_journal.statuses import RunStatus

router = api_router("questions")

_Text = Annotated[str, Query(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]
_Within = Annotated[
    str | None, Query(max_length=200, description="Part of an item's key, an address or a hash")
]
_Some = Annotated[int, Query(ge=0, le=1000)]
_SELECTIONS: dict[str, Selection | RunStatus] = {
    **{each.value: each for each in Selection},
    **{each.value: each for each in RunStatus},
}
_Skipped = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/search")
async def search_lineages(
    call: Call, q: _Text, workflow: WorkflowFilter = None, limit: Annotated[int, Query(ge=1, le=200)] = 25
) -> SearchResult:
    """What has come of an address, a hash, a trigger's key, an address's key, an id, or its last 8 characters."""
    window = Window(limit, workflow=workflow)
    return await call.inspect(
        "search", workflow, lambda db, revision: search(db, revision.project, q, window), q=q
    )


@router.get("/lineages")
async def list_lineages(
    call: Call,
    window: Paging,
    show: Annotated[str | None, Query(json_schema_extra={"enum": list(_SELECTIONS)})] = None,
    error_kind: Annotated[str | None, Query(pattern=r"^[a-z_]{1,100}$")] = None,
    change: Annotated[
        int | None, Query(ge=1, lt=2**62, description="Only those that this audit row concerns")
    ] = None,
    order: Literal["newest", "oldest"] = "newest",
) -> LineagePage:
    """Each trigger once, as its newest run stands, with its payments at a glance."""
    if show is not None and show not in _SELECTIONS:
        raise ApiError(Code.INVALID_REQUEST, f"show: expected one of {', '.join(_SELECTIONS)}")

    async def read(db: Connection, revision: Revision) -> LineagePage:
        wanted = await lineages.filter_for(db, _SELECTIONS.get(show or ""), error_kind)
        if change:
            changed = await runs.lineage_ids_of(db, (await audit.runs_of(db, [change])).get(change, ()))
            wanted = replace(
                wanted,
                lineage_ids=changed if wanted.lineage_ids is None else changed & set(wanted.lineage_ids),
            )
        return await lineages.list_lineages(
            db, revision.project, window, wanted, oldest_first=order == "oldest"
        )

    return await call.inspect(
        "lineages.ls",
        window.workflow,
        read,
        show=show,
        error_kind=error_kind,
        change=change,
        after=window.after,
    )


@router.get("/lineages/{id}")
async def show_lineage(
    call: Call,
    id: UUID,
    items: ItemPaging,
    payments: _Some = 50,
    payments_after: _Skipped = 0,
    q: _Within = None,
) -> LineageDetail:
    """The lineage of any of its runs, with that run's path, and the repairs that it is open to."""

    async def read(db: Connection, revision: Revision) -> LineageDetail:
        cx = Context(db, revision, call.actor, None, False, await upgrading.older_services(db))
        return await lineage_detail(cx, id, items, ItemPage(payments, payments_after), q)

    return await call.inspect("lineages.show", str(id), read)


@router.get("/approvals/{id}/review")
async def review_approval(
    call: Call, id: UUID, items: _Some = 50, items_after: _Skipped = 0, q: _Within = None
) -> Review:
    """Its calls in whole tokens, the largest and the new recipients first, and the budgets that they draw on."""
    page = ItemPage(items, items_after)
    return await call.inspect(
        "approvals.review",
        str(id),
        lambda db, revision: read_review(db, revision.project, call.actor, id, page, q),
    )


@router.get("/problems")
async def list_problems(call: Call) -> Problems:
    """What is wrong or waiting, grouped by cause, the oldest first."""
    return await call.inspect("problems", None, read_problems)


@router.get("/budgets")
async def show_budgets(call: Call) -> Listing[BudgetView]:
    """What is left of each signer's budgets."""

    async def read(db: Connection, revision: Revision) -> Listing[BudgetView]:
        return Listing(
            items=await list_budgets(db, await Names.load(db, revision.project), revision.project.signers)
        )

    return await call.inspect("budgets", None, read)


@router.get("/directory")
async def show_directory(call: Call) -> Directory:
    """The names of addresses and tokens, each network's explorer, and the kind of each signer."""
    return await call.inspect("directory", None, lambda db, revision: read_directory(db, revision.project))
