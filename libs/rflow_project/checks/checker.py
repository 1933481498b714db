"""What the checks of triggers and steps share."""

from collections.abc import Iterable
from dataclasses import dataclass

from rflow_chain.abi.members import Event
from rflow_project.checks.names import Outline, Unavailable, outline_of
from rflow_project.models.project import Project
from rflow_project.models.triggers import EventSource
from rflow_project.problems import Location, Report
from rflow_project.shape import Draft

LOG_FIELDS = ("address", "network", "block_number", "block_hash", "tx_hash", "tx_index", "log_index", "name")


@dataclass(frozen=True)
class Checker:
    project: Project
    draft: Draft
    report: Report

    def base_scope(self) -> dict[str, Outline]:
        """The names that every expression has."""
        project, broken = self.project, self.draft.is_broken
        return {
            "vars": None if broken("vars") else outline_of(project.vars),
            "signers": {name: outline_of(["address"]) for name in project.signers},
            "contracts": {
                name: None if broken("contracts", name) else outline_of(contract.deployments)
                for name, contract in project.contracts.items()
            },
            "now": None,
            "secrets": Unavailable("secrets can be used only in steps"),
            "steps": Unavailable("steps have not run yet when this is evaluated"),
        }

    def has_network(self, name: str, location: Location, key: Location = ("network",)) -> bool:
        if not self.draft.is_broken("networks", name):
            with self.report.at(*location, *key):
                return bool(self.project.network(name))
        return False

    def has_contract(self, name: str, location: Location) -> bool:
        if not self.draft.is_broken("contracts", name):
            with self.report.at(*location, "contract"):
                return bool(self.project.contract(name))
        return False

    def check_channels(self, names: Iterable[str], location: Location) -> None:
        for index, name in enumerate(names):
            if not self.draft.is_broken("notifications", "channels", name):
                with self.report.at(*location, index):
                    self.project.channel(name)

    def event(self, source: EventSource, location: Location) -> Event | None:
        has_network = self.has_network(source.network, location)
        if not self.has_contract(source.contract, location):
            return None
        if has_network:
            with self.report.at(*location, "network"):
                self.project.deployment(source.contract, source.network)
        with self.report.at(*location, "name"):
            event = self.project.contract(source.contract).interface.event(source.name)
            if event.anonymous:
                message = (
                    f"{event.name} is anonymous, so no log can be recognised as it. Choose another event."
                )
                self.report.error((*location, "name"), message)
            return event
        return None


def log_outline(event: Event | None) -> dict[str, Outline]:
    return {"args": outline_of(event.argument_names) if event else None, **outline_of(LOG_FIELDS)}
