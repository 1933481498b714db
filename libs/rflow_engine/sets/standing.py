"""Whether a derived set may hand out addresses, and what `apply`, executors and a restore do to that."""

from collections.abc import Mapping

from rflow_journal import address_sets, seals
from rflow_journal.address_sets import StoredSet
from rflow_journal.base import Connection
from rflow_project.models.project import Project

UNCONFIRMED = "no executor has read its phrase yet"
RESTORED = "the database has been restored, and cannot know which addresses were handed out since its backup"


def why_stopped(stored: StoredSet) -> str | None:
    """Why a derived set hands out nothing, if that is so."""
    return (stored.problem or (None if stored.is_sealed else RESTORED)) if stored.path else None


def explain(stored: StoredSet) -> str:
    """That, with what to do about it."""
    said = f"the set {stored.name} hands out no addresses: {why_stopped(stored)}"
    if stored.problem:
        return said
    return (
        f"{said}. Deposits to it wait. Import the pairs that it lacks with `rflowctl addresses import`, "
        "or give an index to go on from with `rflowctl addresses resume`"
    )


async def stopped(db: Connection, project: Project) -> list[StoredSet]:
    if not project.derived_sets:
        return []
    found = (await address_sets.list_all(db)).values()
    return [stored for stored in found if stored.name in project.address_sets and why_stopped(stored)]


async def incomplete(db: Connection, project: Project) -> set[str]:
    """The sets that may lack addresses which customers have. A cursor that went on would pass their deposits by."""
    return {stored.name for stored in await stopped(db, project) if not stored.is_sealed}


def _path_of(project: Project, name: str) -> str | None:
    signer = project.address_sets[name].derive
    return project.hd_signers[signer].path if signer else None


async def refusals(db: Connection, old: Project, new: Project) -> list[str]:
    """A refusal for each way in which the file would give a key another address, or an address another key."""
    found = []
    known = await address_sets.list_all(db)
    for name, stored in known.items():
        heirs = [
            heir
            for signer, heir in new.derived_sets.items()
            if heir != name
            and old.derived_sets.get(signer) == name
            and old.hd_signers[signer] == new.hd_signers[signer]
        ]
        is_moved = name in new.address_sets and _path_of(new, name) != stored.path
        if not ((heirs or is_moved) and await address_sets.has_members(db, name)):
            continue
        if heirs:
            found.append(
                f"address set {name} cannot become {heirs[0]}, which would hand out its addresses again."
            )
        elif stored.path:
            found.append(
                f"address set {name} has handed out addresses below {stored.path}, and must keep that path."
            )
        else:
            found.append(
                f"address set {name} has addresses of its own, so it cannot derive. Declare a new set."
            )
    return found


async def follow_file(db: Connection, old: Project, new: Project) -> None:
    """Makes the file's new sets. In a restored journal even a new one may have handed out addresses before."""
    await seals.place_first(db, seals.JOURNAL)
    for name, each in new.address_sets.items():
        await address_sets.declare(db, name)
        before = old.address_sets.get(name)
        if each.derive is None:
            await address_sets.change(db, name, path=None, public_key=None, problem=None)
        elif before is None or old.hd_signers.get(before.derive or "") != new.hd_signers[each.derive]:
            await address_sets.change(db, name, path=_path_of(new, name), problem=UNCONFIRMED)
            if await seals.is_whole(db, seals.JOURNAL):
                await seals.place_first(db, name)


async def confirm(db: Connection, name: str, public_key: str, overlap: str | None) -> str | None:
    """What is wrong with the key that an executor has for the set. If nothing is, admin derives from it."""
    stored = await address_sets.lock(db, name)
    problem = overlap or _clash(stored, public_key, await address_sets.list_all(db))
    await address_sets.change(
        db, name, problem=problem, public_key=stored.public_key if problem else public_key
    )
    return problem


def _clash(stored: StoredSet, public_key: str, known: Mapping[str, StoredSet]) -> str | None:
    if stored.public_key not in (None, public_key) and (stored.next_index or not stored.is_sealed):
        return "an executor has another phrase than its addresses came from. Give it the first one again"
    for other in known.values():
        if (
            other.name != stored.name
            and other.public_key == public_key
            and other.next_index
            and not stored.next_index
        ):
            return f"the set {other.name} has handed out the addresses of this phrase and path. Choose another path"
    return None
