"""Types that many replies share."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, WithJsonSchema

from rflow_journal import listings

_Item = TypeVar("_Item")
_View = TypeVar("_View", bound=BaseModel)
_COLUMNS = {"workflow": "workflow_name", "step_id": "step_key"}

Amount = Annotated[
    int, WithJsonSchema({"type": ["integer", "string"], "description": "A decimal string from 2^53 up"})
]


class ErrorView(BaseModel):
    kind: str
    message: str
    step_id: str | None = None
    outcome_unknown: bool = False


class Listing(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = None
    """Pass it as `after` for the next page."""


def listing(page: listings.Page[Any], view: Callable[[Any], _Item]) -> Listing[_Item]:
    return Listing(
        items=[view(item) for item in page.items], next=None if page.next is None else str(page.next)
    )


def view_of(view: type[_View], record: object, **derived: Any) -> _View:
    """A record as a view, whose fields are the record's own unless they are given."""
    columns = {name: getattr(record, _COLUMNS.get(name, name)) for name in view.model_fields.keys() - derived}
    return view.model_validate(columns | derived)
