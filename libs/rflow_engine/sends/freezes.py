"""Freezing a signer of any kind."""

from rflow_journal import accounts, address_sets
from rflow_journal.base import Connection
from rflow_project.models.project import Project


async def freeze(db: Connection, project: Project, name: str, reason: str) -> None:
    """A frozen name without an address stops every signer, unless it is marked as one that never has any."""
    signer = project.signers[name]
    if signer.why_no_address:
        await accounts.freeze_pool(db, name, signer.pool or (), reason)
    else:
        await accounts.freeze(db, name, reason)
    if derived_set := project.derived_sets.get(name):
        await address_sets.change(db, derived_set, frozen=reason)


async def unfreeze(db: Connection, project: Project, name: str, address: str | None) -> None:
    derived_set = project.derived_sets.get(name)
    await accounts.unfreeze(db, name, address, derived_set)
    if derived_set:
        await address_sets.change(db, derived_set, frozen=None)


async def follow_sets(db: Connection, project: Project) -> None:
    """Freezes each `hd` signer whose set is frozen, and each set whose signer is."""
    by_name = await accounts.frozen_names(db)
    for name, derived_set in project.derived_sets.items():
        if reason := by_name.get(name) or (await address_sets.get(db, derived_set)).frozen:
            await freeze(db, project, name, reason)
