"""Parameters that many routes share."""

from typing import Annotated

from fastapi import Depends, Path, Query
from pydantic import Field

from rflow_admin.views.common import ItemPage
from rflow_journal.listings import Window

_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"

Limit = Annotated[int, Query(ge=1, le=1000)]
After = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="`next` of the page before")]
NameInBody = Annotated[str, Field(pattern=_NAME)]
NameInPath = Annotated[str, Path(pattern=_NAME)]
NamespaceFilter = Annotated[str | None, Query(pattern=_NAME)]
WorkflowFilter = Annotated[str | None, Query(pattern=_NAME, description="Only this workflow's")]


def window_of(limit: int, after: str | None, workflow: str | None = None) -> Window:
    return Window(limit, None if after is None else int(after), workflow)


async def _window(
    limit: Limit = 50,
    after: After = None,
    workflow: WorkflowFilter = None,
) -> Window:
    return window_of(limit, after, workflow)


Paging = Annotated[Window, Depends(_window)]


async def _item_page(
    items: Annotated[
        int | None, Query(ge=0, le=1000, description="How many of a for_each's items to list")
    ] = None,
    items_after: Annotated[int, Query(ge=0, le=10**9, description="`next_items` of the page before")] = 0,
) -> ItemPage:
    return ItemPage(items, items_after)


ItemPaging = Annotated[ItemPage, Depends(_item_page)]
