"""The names that people know addresses and tokens by.

A token goes by what the project file calls it. What it says of itself could be the name of another.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from rflow_chain.hexes import checksummed, has_address_form
from rflow_engine.ledger.units import Unit, Units
from rflow_journal import accounts, address_sets, tokens
from rflow_journal.base import Connection
from rflow_journal.documents import TokenTotal
from rflow_journal.ledger import NATIVE
from rflow_project.expressions import templates
from rflow_project.models.project import Project


class TokenEntry(BaseModel):
    unit: str
    decimals: int | None


class NetworkEntry(BaseModel):
    name: str
    explorer: str | None
    addresses: dict[str, str]
    """The name of each signer, contract and var, by its address."""
    tokens: dict[str, TokenEntry]


class SignerEntry(BaseModel):
    name: str
    kind: str
    """key, pool, safe module, safe proposer or hd."""
    keys: list[str]
    """The signers that act for it."""


class Directory(BaseModel):
    networks: list[NetworkEntry]
    signers: list[SignerEntry]


@dataclass
class Names:
    project: Project
    our_accounts: set[str]
    _units: Units
    _own: dict[str, str]  # of signers and vars, which hold on every network
    _contracts: dict[tuple[int, str], tuple[str, str]]  # the name of each, and its name as a token
    _members: dict[str, str]
    _decimals: dict[tuple[str, str], int]

    @classmethod
    async def load(cls, db: Connection, project: Project) -> "Names":
        own = {
            checksummed(text.lower()): ".".join(map(str, ("vars", *path)))
            for path, text in templates.strings(project.vars)
            if has_address_form(text)
        }
        published = await accounts.signer_addresses(db)
        own |= {published[name]: name for name in reversed(project.signers) if name in published}
        contracts = {}
        for name, contract in reversed(project.contracts.items()):
            for network, deployment in contract.deployments.items():
                for address in deployment.addresses:
                    unit = deployment.symbol or contract.symbol or name
                    unit = unit if len(deployment.addresses) == 1 else f"{unit} at {address}"
                    contracts[project.networks[network].chain_id, address] = (name, unit)
        return cls(project, set(published.values()), await Units.load(db, project), own, contracts, {}, {})

    async def look_up(self, db: Connection, addresses: Collection[str]) -> None:
        """Learns which of these addresses are in a set. Its name goes first, so that no key passes for a signer's."""
        new = {each.lower() for each in addresses} - self._members.keys()
        for name in self.project.address_sets if new else ():
            for member in (await address_sets.by_address(db, name, new)).values():
                if not member.is_removed:
                    known = self._members.get(member.address)
                    label = f"{name}: {member.key}" if member.key else f"in {name}"
                    self._members[member.address] = f"{known}, {label}" if known else label

    def learn_decimals(self, totals: Iterable[TokenTotal]) -> None:
        """Remembers the decimals in an approval's totals. The ledger has none for a token that it has not met."""
        for total in totals:
            if (decimals := total.get("decimals")) is not None:
                self._decimals[total["network"], total["token"]] = decimals

    def of_address(self, chain_id: int, address: str) -> str | None:
        contract = self._contracts.get((chain_id, address))
        return self._own.get(address) or (contract[0] if contract else self._members.get(address.lower()))

    def of_token(self, chain_id: int, token: str) -> Unit:
        unit = self._units.of(chain_id, token)
        if token == NATIVE:
            return Unit(unit.decimals, unit.symbol or "native coin")
        learnt = self._decimals.get((self.project.network_name(chain_id) or "", token))
        _, name = self._contracts.get((chain_id, token), (None, f"unlisted token {token}"))
        return Unit(learnt if unit.decimals is None else unit.decimals, name)

    def explorer(self, chain_id: int) -> str | None:
        name = self.project.network_name(chain_id)
        url = self.project.networks[name].facts.explorer if name else None
        return url and url.rstrip("/")

    def entry_of(self, name: str, met: Iterable[str]) -> NetworkEntry:
        chain_id = self.project.networks[name].chain_id
        contracts = {address: each[0] for (at, address), each in self._contracts.items() if at == chain_id}
        units = {token: self.of_token(chain_id, token) for token in (NATIVE, *contracts, *met)}
        return NetworkEntry(
            name=name,
            explorer=self.explorer(chain_id),
            addresses=contracts | self._own,
            tokens={
                token: TokenEntry(unit=unit.symbol or "", decimals=unit.decimals)
                for token, unit in units.items()
            },
        )


async def read_directory(db: Connection, project: Project) -> Directory:
    names = await Names.load(db, project)
    met = await tokens.list_all(db)
    signers = []
    for name, signer in project.signers.items():
        kind = "pool" if signer.pool else "hd" if signer.hd else "key"
        if signer.safe:
            kind = "safe proposer" if signer.safe.proposer else "safe module"
        signers.append(SignerEntry(name=name, kind=kind, keys=list(signer.keys)))
    return Directory(
        networks=[
            names.entry_of(name, (token.address for token in met if token.chain_id == network.chain_id))
            for name, network in project.networks.items()
        ],
        signers=signers,
    )
