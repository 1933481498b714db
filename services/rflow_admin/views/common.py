"""Types that many replies share."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, WithJsonSchema

from rflow_journal import listings

_Item = TypeVar("_Item")

Amount = Annotated[
    int, WithJsonSchema({"type": ["integer", "string"], "description": "A decimal string from 2^53 up"})
]


class ErrorView(BaseModel):
    kind: str
    message: str
    step_id: str | None = None


class Listing(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = None
    """Pass it as `after` for the next page."""


def listing(page: listings.Page[Any], view: Callable[[Any], _Item]) -> Listing[_Item]:
    return Listing(
        items=[view(item) for item in page.items], next=None if page.next is None else str(page.next)
    )
