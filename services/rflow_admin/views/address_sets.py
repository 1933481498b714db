"""Address sets and their members."""

from datetime import datetime

from pydantic import BaseModel

from rflow_admin.views.common import Listing, listing, view_of
from rflow_chain.hexes import checksummed
from rflow_engine.sets import members, standing
from rflow_journal import address_sets
from rflow_journal.address_sets import Member
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_project.models.project import Project


class AddressSetView(BaseModel):
    name: str
    signer: str | None
    path: str | None
    next_index: int | None
    stopped: str | None
    """Why it hands out no addresses."""


class MemberView(BaseModel):
    address: str
    key: str | None
    path: str | None
    """Where a wallet finds its key."""
    state: str
    """watched, removed, or held: it was skipped after a restore, and has no key."""
    created_at: datetime


async def list_sets(db: Connection, project: Project) -> Listing[AddressSetView]:
    stored = await address_sets.list_all(db)
    return Listing(
        items=[
            AddressSetView(
                name=name,
                signer=each.derive,
                path=stored[name].path,
                next_index=stored[name].next_index if each.derive else None,
                stopped=standing.why_stopped(stored[name]),
            )
            for name, each in project.address_sets.items()
        ]
    )


async def list_members(
    db: Connection, name: str, window: Window, address: str | None, key: str | None
) -> Listing[MemberView]:
    path = (await address_sets.get(db, name)).path

    def view(member: Member) -> MemberView:
        return view_of(
            MemberView,
            member,
            address=checksummed(member.address),
            path=None if member.index is None else f"{path}/{member.index}",
            state="removed" if member.is_removed else "held" if members.is_held(member) else "watched",
        )

    return listing(await address_sets.page(db, name, window, address, key), view)
