"""Changing address sets. The API and the `address_set` step both go through these."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rflow_chain.hexes import checksummed
from rflow_chain.signers.key_tree import HARDENED, PublicTree
from rflow_engine.sets import standing
from rflow_journal import accounts, address_sets, seals
from rflow_journal.address_sets import NewMember, StoredSet
from rflow_journal.base import Connection
from rflow_values.errors import BadValue, RflowError, shown
from rflow_values.time_share import TimeShare

MOST_SKIPPED = 10_000  # indexes that one change may pass over


class SetStopped(RflowError):
    """It is no fault of the request, which may be made again once an operator has acted."""


@dataclass(frozen=True, slots=True)
class Derived:
    member: NewMember
    is_new: bool  # it was not watched before


@dataclass
class Additions:
    """What a change writes."""

    members: list[NewMember] = field(default_factory=list)
    rekeyed: int = 0  # how many of them had another key
    restored: int = 0  # how many of them had been removed
    skipped: list[NewMember] = field(default_factory=list)
    next_index: int | None = None


def _tree(stored: StoredSet) -> PublicTree:
    if stored.public_key is None or stored.problem:
        raise SetStopped(standing.explain(stored))
    return PublicTree.parse(stored.public_key)


async def derive(db: Connection, stored: StoredSet, keys: Sequence[str]) -> dict[str, Derived]:
    """Each key's address, which is watched from this commit on. The caller has locked the set."""
    if standing.why_stopped(stored):
        raise SetStopped(standing.explain(stored))
    tree = _tree(stored)
    found = {
        key: Derived(member, member.is_removed)
        for key, member in (await address_sets.derived_for(db, stored.name, keys)).items()
    }
    new_keys = [key for key in dict.fromkeys(keys) if key not in found]
    if new_keys:
        signers = {address.lower() for address in (await accounts.signer_addresses(db)).values()}
        index = stored.next_index
        for key in new_keys:
            while (address := tree.address(index)) in signers:
                index += 1
            found[key] = Derived(NewMember(stored.name, address, key, index), is_new=True)
            index += 1
        await address_sets.change(db, stored.name, next_index=index)
    await address_sets.put(db, [_watched(each.member) for each in found.values() if each.is_new])
    return found


def _watched(member: NewMember) -> NewMember:
    return NewMember(member.set_name, member.address, member.key, member.index)


async def plan_additions(db: Connection, stored: StoredSet, pairs: Mapping[str, str | None]) -> Additions:
    """What it takes for the set to have these addresses, with these keys where they are given."""
    known = await address_sets.by_address(db, stored.name, pairs)
    plan = Additions()
    ahead = await _look_ahead(stored, pairs.keys() - known.keys()) if stored.path else {}
    for address, key in pairs.items():
        before = known.get(address)
        had = before.key if before else None
        if stored.path and had and key not in (None, had):
            raise BadValue(f"{checksummed(address)} is that of the key {shown(had)} for ever")
        if stored.path and not before and key is None:
            raise BadValue(f"{checksummed(address)} needs the key that it was handed out for")
        if before is None or before.is_removed or key not in (None, had):
            index = before.index if before else ahead.get(address)
            plan.members.append(NewMember(stored.name, address, key or had, index))
            plan.rekeyed += had is not None and key not in (None, had)
            plan.restored += before is not None and before.is_removed
    if stored.path:
        await _refuse_second_addresses(db, stored, plan.members)
        plan.skipped = [
            NewMember(stored.name, each, None, ahead[each]) for each in ahead if each not in pairs
        ]
        plan.next_index = max(ahead.values()) + 1 if ahead else None
    return plan


async def _look_ahead(stored: StoredSet, wanted: Collection[str]) -> dict[str, int]:
    """The index of each address from the set's next one up to the last of these."""
    left = set(wanted)
    found: dict[str, int] = {}
    tree = _tree(stored) if left else None
    async for index in TimeShare().each(
        range(stored.next_index, stored.next_index + len(left) + MOST_SKIPPED)
    ):
        if tree is None or not left:
            return found
        found[address := tree.address(index)] = index
        left.discard(address)
    if left:
        raise BadValue(
            f"{checksummed(min(left))} is not among the next {MOST_SKIPPED:,} addresses that {stored.name} derives. "
            "If it is further on, add those before it first. Other addresses go in a set of their own"
        )
    return found


async def _refuse_second_addresses(db: Connection, stored: StoredSet, members: Sequence[NewMember]) -> None:
    owned = await address_sets.derived_for(db, stored.name, [member.key for member in members if member.key])
    addresses = {key: member.address for key, member in owned.items()}
    for member in members:
        if member.key and (first := addresses.setdefault(member.key, member.address)) != member.address:
            raise BadValue(
                f"the key {shown(member.key)} has the address {checksummed(first)}, and can have no other"
            )


async def plan_skipping(stored: StoredSet, next_index: int) -> Additions:
    """What it takes to go on from this index. Those before it are watched, with no key."""
    if not stored.next_index <= next_index <= min(stored.next_index + MOST_SKIPPED, HARDENED - 1):
        raise BadValue(
            f"the set is at index {stored.next_index:,}. It cannot go back, or on by more than {MOST_SKIPPED:,} at once"
        )
    tree = _tree(stored)
    indexes = TimeShare().each(range(stored.next_index, next_index))
    skipped = [NewMember(stored.name, tree.address(index), None, index) async for index in indexes]
    return Additions(skipped=skipped, next_index=next_index)


async def write(db: Connection, name: str, plan: Additions, *, resumes: bool = False) -> None:
    """With `resumes`, an operator says that the set now has all that it has handed out."""
    await address_sets.put(db, sorted(plan.members + plan.skipped, key=lambda member: member.index or 0))
    if plan.next_index is not None:
        await address_sets.change(db, name, next_index=plan.next_index)
    if resumes:
        await seals.renew(db, name)


async def watched_among(db: Connection, name: str, addresses: Collection[str]) -> list[str]:
    found = await address_sets.by_address(db, name, addresses)
    return [address for address, member in found.items() if not member.is_removed]
