"""How much of each budget is left."""

from collections.abc import Collection
from dataclasses import dataclass

from rflow_engine.sends import policy
from rflow_engine.sends.policy import Directory
from rflow_journal import accounts, spending
from rflow_journal.base import Connection, now
from rflow_journal.spending import Group
from rflow_project.models.policy import Budget
from rflow_project.models.project import Project


@dataclass(frozen=True)
class Spending:
    signer: str
    network: str
    budget: Budget
    tokens: set[str] | None  # None for native coin
    spent: int


async def spending_of(db: Connection, project: Project, signers: Collection[str]) -> list[Spending]:
    """What counts against each budget of these signers now, on each network that it holds on."""
    addresses = await accounts.signer_addresses(db)
    moment = await now(db)
    found = []
    for name in signers:
        signer = project.signers[name]
        payers = [addresses[each] for each in signer.pool or [name] if each in addresses]
        group = (
            Group(project.derived_sets.get(name, name), bool(signer.hd)) if signer.pool or signer.hd else None
        )
        for budget in signer.policy.budgets if signer.policy else ():
            for network in [budget.network] if budget.network else project.networks_of_signer(name):
                tokens = policy.budget_tokens(budget, Directory.fixed(project, network))
                if tokens != set():
                    chain_id = project.networks[network].chain_id
                    spent = await spending.spent(db, chain_id, payers, group, tokens, moment - budget.per)
                    found.append(Spending(name, network, budget, tokens, spent))
    return found
