"""Publishes the public half of each `hd` signer, from which admin derives addresses."""

from contextlib import suppress

from rflow_chain.signers.key_tree import PublicTree
from rflow_engine.sets import standing
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.live import Effects
from rflow_journal import locks
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_project.checks.address_sets import overlap
from rflow_project.models.project import Project
from rflow_values.errors import RflowError

_FIRST_ACCOUNTS = 20  # where a key that was exported from a wallet is likely to be


async def publish(database: Database, revision: Revision, effects: Effects) -> list[RflowError]:
    """What keeps this executor from signing for each set's addresses."""
    project = revision.project
    problems = []
    for signer, name in project.derived_sets.items():
        try:
            tree = effects.keys.tree(project, signer).public
        except RflowError as error:
            problems.append(error)
            continue
        other = _overlapping(project, effects, signer, tree)
        if why := await database.transact(_confirm, revision.number, name, tree, other and overlap(other)):
            problems.append(RflowError(f"the set {name} hands out no addresses: {why}"))
    return problems


async def _confirm(
    db: Connection, revision: int, name: str, tree: PublicTree, problem: str | None
) -> str | None:
    await locks.keep_out_apply(db)
    if (await definitions.load(db)).number != revision:
        return None
    return await standing.confirm(db, name, tree.text, problem)


def _overlapping(project: Project, effects: Effects, signer: str, tree: PublicTree) -> str | None:
    """Another signer that has a key on this path, whatever variable its phrase is in."""
    first = {tree.address(index) for index in range(_FIRST_ACCOUNTS)}
    for name, other in project.signers.items():
        last = other.mnemonic.whole_path.rpartition("/")[2] if other.mnemonic else ""
        own = first | ({tree.address(int(last))} if last.isdigit() else set())
        with suppress(RflowError):  # it is reported as a key that this executor lacks
            if other.hd and name != signer and effects.keys.tree(project, name).public == tree:
                return name
            if other.source and effects.keys.get(project, name).address.lower() in own:
                return name
    return None
