"""Which addresses are ours, and whose."""

from collections.abc import Collection

from rflow_journal import accounts, address_sets
from rflow_journal.base import Connection
from rflow_project.models.project import Project


async def named(db: Connection) -> dict[str, str]:
    """A signer's name for the address of each key and Safe."""
    published = await accounts.signer_addresses(db)
    return {address: name for name, address in sorted(published.items(), reverse=True)}


async def derived_among(db: Connection, project: Project, addresses: Collection[str]) -> dict[str, str]:
    """The `hd` signer of each of these addresses that has one."""
    given = {address.lower(): address for address in addresses}
    return {
        given[each]: signer
        for signer, name in (project.derived_sets.items() if given else ())
        for each in await address_sets.by_address(db, name, given)
    }
