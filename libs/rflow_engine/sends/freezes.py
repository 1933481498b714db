"""Freezing a signer of any kind."""

from rflow_journal import accounts
from rflow_journal.base import Connection
from rflow_project.models.project import Project


async def freeze(db: Connection, project: Project, name: str, reason: str) -> None:
    """A frozen name without an address stops every signer, unless it is marked as one that never has any."""
    signer = project.signers[name]
    if signer.why_no_address:
        await accounts.freeze_pool(db, name, signer.pool or (), reason)
    else:
        await accounts.freeze(db, name, reason)
