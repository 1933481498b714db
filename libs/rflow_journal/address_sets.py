"""Address sets and their members. Addresses are kept in lower case."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, Unpack

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal import bulk, listings, seals
from rflow_journal.base import AnySelect, Connection, among, rows, select_record
from rflow_journal.listings import Page, Window
from rflow_journal.tables.address_sets import AddressSetTable, MemberTable


@dataclass(frozen=True, slots=True)
class StoredSet:
    name: str
    path: str | None  # of a set that derives
    public_key: str | None  # at that path, once an executor has published it
    next_index: int
    problem: str | None  # why that key is not to be relied on
    frozen: (
        str | None
    )  # why an operator has frozen its signer. That holds whatever the signer comes to be called
    is_sealed: bool  # the journal knows all that has been handed out


@dataclass(frozen=True, slots=True)
class NewMember:
    set_name: str
    address: str
    key: str | None
    index: int | None  # on its set's path. A derived address without a key may have been handed out to anyone
    is_removed: bool = False  # only a derived one is kept after its removal, since it stays its key's


@dataclass(frozen=True, slots=True)
class Member(NewMember):
    seq: int = 0
    created_at: datetime | None = None


class SetChanges(TypedDict, total=False):
    path: str | None
    public_key: str | None
    next_index: int
    problem: str | None
    frozen: str | None


_SETS = select(*AddressSetTable.__table__.columns, seals.holds(AddressSetTable.name).label("is_sealed"))


async def list_all(db: Connection) -> dict[str, StoredSet]:
    """With those that have left the file."""
    return {each.name: each for each in await rows(db, StoredSet, _SETS.order_by(AddressSetTable.name))}


async def get(db: Connection, name: str) -> StoredSet:
    (found,) = await rows(db, StoredSet, _SETS.where(AddressSetTable.name == name))
    return found


async def lock(db: Connection, name: str) -> StoredSet:
    """The set, locked. Its row is rewritten, so that a change with an older snapshot starts again."""
    await db.execute(
        update(AddressSetTable)
        .where(AddressSetTable.name == name)
        .values(next_index=AddressSetTable.next_index)
    )
    return await get(db, name)


async def declare(db: Connection, name: str) -> None:
    await db.execute(insert(AddressSetTable).values(name=name).on_conflict_do_nothing())


async def change(db: Connection, name: str, **values: Unpack[SetChanges]) -> None:
    await db.execute(update(AddressSetTable).where(AddressSetTable.name == name).values(**values))


def _members(name: str) -> AnySelect:
    return select_record(Member, MemberTable).where(MemberTable.set_name == name)


async def by_address(db: Connection, name: str, addresses: Collection[str]) -> dict[str, Member]:
    """Those of these addresses that the set has, or has derived and removed."""
    found = await rows(db, Member, _members(name).where(among(MemberTable.address, addresses)))
    return {member.address: member for member in found}


async def derived_for(db: Connection, name: str, keys: Collection[str]) -> dict[str, Member]:
    """The derived address of each of these keys that has one."""
    query = _members(name).where(among(MemberTable.key, keys), MemberTable.index.is_not(None))
    return {member.key or "": member for member in await rows(db, Member, query)}


async def has_members(db: Connection, name: str) -> bool:
    return bool(await db.scalar(select(_members(name).exists())))


async def has_grown_since(db: Connection, name: str, moment: datetime) -> bool:
    newest = (
        select(MemberTable.created_at).where(MemberTable.set_name == name).order_by(MemberTable.seq.desc())
    )
    added_at = await db.scalar(newest.limit(1))
    return added_at is not None and added_at >= moment


async def put(db: Connection, members: Sequence[NewMember]) -> None:
    """Adds them. One that is there takes the new key, and is no longer removed."""
    on_conflict = "ON CONFLICT (set_name, address) DO UPDATE SET key = excluded.key, is_removed = false"
    await bulk.insert(db, MemberTable, NewMember, members, on_conflict)


async def remove(db: Connection, name: str, addresses: Collection[str]) -> None:
    named = (MemberTable.set_name == name, among(MemberTable.address, addresses))
    await db.execute(delete(MemberTable).where(*named, MemberTable.index.is_(None)))
    await db.execute(update(MemberTable).where(*named).values(is_removed=True))


async def page(
    db: Connection, name: str, window: Window, address: str | None, key: str | None
) -> Page[Member]:
    """Its members, with the derived ones that were removed."""
    query = _members(name)
    if address is not None:
        query = query.where(MemberTable.address == address)
    if key is not None:  # each half has its index
        is_its = MemberTable.key == key
        query = query.where(
            (is_its & MemberTable.index.is_(None)) | (is_its & MemberTable.index.is_not(None))
        )
    return await listings.page(db, Member, query, MemberTable.seq, MemberTable.set_name, window)
