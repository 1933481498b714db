"""Counters and state."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from rflow_admin.views.common import Listing, listing
from rflow_engine.triggers.firings import key_part
from rflow_journal import counters, stored_values
from rflow_journal.base import Connection, now
from rflow_journal.listings import Page, Window
from rflow_journal.stored_values import StoredValue
from rflow_values.durations import duration_text


class ValueView(BaseModel):
    kind: str
    workflow: str | None
    namespace: str | None
    key: str
    value: Any
    """A counter's is its total in its window."""
    per: str | None
    changed_at: datetime


async def value_of(db: Connection, stored: StoredValue, moment: datetime) -> Any:
    return await counters.total(db, stored, stored.per, moment) if stored.kind == "counter" else stored.value


async def list_values(
    db: Connection, window: Window, namespace: str | None, key: str | None
) -> Listing[ValueView]:
    page = await stored_values.page(db, window, namespace, None if key is None else key_part(key))
    moment = await now(db)
    views = [
        ValueView(
            kind=stored.kind,
            workflow=stored.workflow_name,
            namespace=stored.namespace,
            key=stored.shown_key,
            value=await value_of(db, stored, moment),
            per=duration_text(stored.per) if stored.per else None,
            changed_at=stored.changed_at,
        )
        for stored in page.items
    ]
    return listing(Page(views, page.next), lambda view: view)
