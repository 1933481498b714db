"""A token's decimals and symbol: the file's, or else the token's own. Neither is ever guessed."""

from typing import NamedTuple

from rflow_journal import tokens
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE
from rflow_project.expressions.helpers import format_units
from rflow_project.models.project import Project


class Unit(NamedTuple):
    decimals: int | None = None
    symbol: str | None = None

    def text_of(self, amount: int | None) -> str | None:
        """The amount in whole tokens, if both are known."""
        return None if amount is None or self.decimals is None else format_units(amount, self.decimals)


class Units:
    def __init__(self, known: dict[tuple[int, str], Unit]) -> None:
        self._known = known

    @classmethod
    async def load(cls, db: Connection, project: Project) -> "Units":
        known = {
            (each.chain_id, each.address): Unit(each.decimals, each.symbol)
            for each in await tokens.list_all(db)
        }
        for network in project.networks.values():
            known[network.chain_id, NATIVE] = Unit(18, network.symbol)
        for contract in project.contracts.values():
            for name, deployment in contract.deployments.items():
                for address in deployment.addresses:
                    key = (project.networks[name].chain_id, address)
                    sources = (deployment, contract, known.get(key, Unit()))
                    known[key] = Unit(
                        next((each.decimals for each in sources if each.decimals is not None), None),
                        next((each.symbol for each in sources if each.symbol), None),
                    )
        return cls(known)

    def of(self, chain_id: int, token: str) -> Unit:
        return self._known.get((chain_id, token)) or Unit(18 if token == NATIVE else None)
