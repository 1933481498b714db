"""Cursors."""

from datetime import datetime

from pydantic import BaseModel

from rflow_admin.views.common import Listing, listing, view_of
from rflow_journal import listings, presence
from rflow_journal.base import Connection
from rflow_journal.cursors import Cursor
from rflow_journal.listings import Window
from rflow_project.models.project import Project


class CursorView(BaseModel):
    workflow: str
    network: str
    block: int | None
    """The last one processed. Null until an indexer has placed it."""
    lag: int | None
    """Confirmed blocks that it has yet to read."""
    moved_at: datetime


async def list_cursors(db: Connection, project: Project, window: Window) -> Listing[CursorView]:
    seen = await presence.networks(db)

    def view(cursor: Cursor) -> CursorView:
        confirmed = seen[cursor.chain_id].confirmed if cursor.chain_id in seen else None
        lag = None if confirmed is None or cursor.block is None else max(confirmed - cursor.block, 0)
        return view_of(CursorView, cursor, network=project.network_name(cursor.chain_id), lag=lag)

    return listing(await listings.active_cursors(db, window), view)
