"""Which blocks and which accounts a job is about, on each network."""

import time
from dataclasses import dataclass

from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_engine.ledger import accounts as ledger_accounts
from rflow_executor.books.progress import JobContext
from rflow_journal import accounts, ledger_queries, tokens
from rflow_journal.base import Connection
from rflow_journal.job_documents import Period
from rflow_project.models.project import Project
from rflow_values.errors import RflowError


@dataclass(frozen=True)
class Stretch:
    """The part of one chain that is read."""

    network: str
    chain_id: int
    node: Node
    head: Header
    first: int
    last: int  # at confirmation depth. It is below `first` if the period has no such block
    asked_last: int


@dataclass(frozen=True)
class Subjects:
    signers: dict[str, str]  # by account
    safes: set[str]
    named: set[str]  # the accounts of the file's keys and Safes
    former: set[str]  # those that have lines, and have left the file
    tokens: set[str]  # those that the ledger has met, and that have decimals
    contracts: set[str]  # all that it has met, and all that the file declares


def networks_of(project: Project, period: Period) -> list[str]:
    return [name for name in project.networks if period["network"] in (None, name)]


async def stretch_of(context: JobContext, network: str, period: Period) -> Stretch:
    node = context.node(network)
    head = await node.head()
    confirmed = await node.confirmed_height(head, context.project.networks[network].confirmations)
    seen: dict[int, int] = {}
    first = period["from_block"]
    if first is None:
        first = await node.last_block_before(period["since"] or 0, head, seen) + 1
    if (period["since"] or 0) > max(head.timestamp, time.time()):
        raise RflowError("that date has yet to come")
    last = period["to_block"]
    if last is None and period["before"] is not None and period["before"] <= head.timestamp:
        last = await node.last_block_before(period["before"], head, seen)
    elif last is None:
        last = confirmed if period["from_block"] is None else max(confirmed, first)
    # The first block has no transactions, and nothing comes before it.
    return Stretch(network, node.rpc.chain_id, node, head, max(first, 1), min(last, confirmed), last)


async def subjects_of(db: Connection, project: Project, stretch: Stretch, only: str | None) -> Subjects:
    """Every key and Safe, and whichever other accounts have a line in these blocks."""
    published = await accounts.signer_addresses(db)
    wanted = [only, *(project.signers[only].pool or ())] if only in project.signers else list(project.signers)
    if unknown := [name for name in wanted if name in project.keys and name not in published]:
        raise RflowError(f"no executor has the key of {unknown[0]}, so its address is not known")
    names = await ledger_accounts.named(db)
    signers = {published[name]: only or names[published[name]] for name in wanted if name in published}
    named = set(signers)
    with_lines = await ledger_queries.accounts_in(db, stretch.chain_id, stretch.first, stretch.last)
    derived = await ledger_accounts.derived_among(db, project, with_lines)
    signers |= {
        account: name
        for account, name in (with_lines | derived).items()
        if account not in names and only in (None, name)
    }
    met = {
        each.address: each.decimals for each in await tokens.list_all(db) if each.chain_id == stretch.chain_id
    }
    deployments = (contract.deployments.get(stretch.network) for contract in project.contracts.values())
    declared = {address for each in deployments if each for address in each.addresses}
    mirror = {project.networks[stretch.network].facts.coin_token}
    safes = {safe.address for safe in project.safes.values()}
    fungible = {address for address, decimals in met.items() if decimals is not None}
    former = signers.keys() - named - derived.keys()
    return Subjects(signers, safes, named, former, fungible - mirror, (met.keys() | declared) - mirror)
