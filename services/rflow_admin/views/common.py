"""Types that many replies share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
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


@dataclass(frozen=True)
class ItemPage:
    """The part of a for_each's items that a reply lists. Without a limit it lists them all."""

    limit: int | None = None
    after: int = 0

    def of(self, items: Iterable[_Item]) -> list[_Item]:
        return list(islice(items, self.after, None if self.limit is None else self.after + self.limit))

    def next(self, total: int) -> int | None:
        """The `items_after` of the next page, if there is one."""
        return self.after + self.limit if self.limit is not None and self.after + self.limit < total else None
