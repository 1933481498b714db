"""What the checks of triggers and steps share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from rflow_chain.abi.members import Event
from rflow_project.checks.names import Outline, Unavailable, outline_of
from rflow_project.expressions import templates
from rflow_project.models.binding import ROUTE_FIELDS, bindings, routed_part
from rflow_project.models.events import EventSource
from rflow_project.models.project import Project
from rflow_project.models.signers import Signer
from rflow_project.shape import Draft
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location, Report

_Routed = TypeVar("_Routed")


@dataclass(frozen=True)
class Checker:
    project: Project
    draft: Draft
    report: Report
    combinations: Sequence[dict[str, Any]] = ({},)  # of the workflow that is being checked

    def base_scope(self) -> dict[str, Outline]:
        """The names that every expression has."""
        project = self.project
        broken = self.draft.is_broken
        return {
            "vars": None if broken("vars") else outline_of(project.vars),
            "signers": {
                name: {"address": Unavailable(why) if (why := signer.why_no_address) else None}
                for name, signer in project.signers.items()
            },
            "contracts": {
                name: None if broken("contracts", name) else outline_of(project.addresses[name])
                for name, contract in project.contracts.items()
            },
            "now": None,
            "in_set": None,
            "secrets": Unavailable("secrets can be used only in steps"),
            "signal_url": Unavailable("signal_url can be used only in steps"),
            "steps": Unavailable("steps have not run yet when this is evaluated"),
        }

    def forms_of(self, model: _Routed, location: Location) -> list[_Routed]:
        """An action or a trigger in each form that the matrix gives it, or in none if that cannot be worked out."""
        routed = routed_part(model)
        at = location if routed is model else (*location, "event")
        for name in ROUTE_FIELDS:
            try:
                names = {reference[0] for reference in templates.references(getattr(routed, name, None))}
            except BadValue:
                return []  # it is reported with the other expressions
            if names - {"matrix"}:
                self.report.error(
                    (*at, name),
                    f"{name} may depend on matrix alone. Put its values in the workflow's matrix.",
                )
                return []
        with self.report.at(*at):
            return [form for form, _ in bindings(model, self.combinations)]
        return []

    def check_constants(self, model: object, location: Location, **converters: Callable[[Any], Any]) -> None:
        """Tries each named field with its converter, if it holds no expression."""
        for key, convert in converters.items():
            value = getattr(model, key)
            if value is not None and templates.is_constant(value):
                with self.report.at(*location, key.removesuffix("_")):
                    convert(value)

    def has_network(self, name: str, location: Location, key: Location = ("network",)) -> bool:
        """Whether the network is declared. If it is not, that is reported."""
        if not self.draft.is_broken("networks", name):
            with self.report.at(*location, *key):
                return bool(self.project.network(name))
        return False

    def has_contract(self, name: str, location: Location) -> bool:
        """Whether the contract is declared. If it is not, that is reported."""
        if not self.draft.is_broken("contracts", name):
            with self.report.at(*location, "contract"):
                return bool(self.project.contract(name))
        return False

    def signer(self, name: str, location: Location) -> Signer | None:
        """The signer, or None after reporting that it is not declared."""
        if not self.draft.is_broken("signers", name):
            with self.report.at(*location, "signer"):
                return declared(self.project.signers, name, "signer")
        return None

    def check_sets(self, names: Iterable[str], location: Location) -> None:
        for name in names:
            if not self.draft.is_broken("address_sets", name):
                with self.report.at(*location):
                    self.project.address_set(name)

    def check_channels(self, names: Iterable[str], location: Location) -> None:
        for index, name in enumerate(names):
            if not self.draft.is_broken("notifications", "channels", name):
                with self.report.at(*location, index):
                    self.project.channel(name)

    def event(self, source: EventSource, location: Location) -> Event | None:
        """The event's ABI, or None after reporting why it cannot be found."""
        has_network = self.has_network(source.network, location)
        if not self.has_contract(source.contract, location):
            return None
        if has_network:
            with self.report.at(*location, "network"):
                self.project.deployment(source.contract, source.network)
        with self.report.at(*location, "name"):
            event = self.project.contract(source.contract).interface.event(source.name, must_fit=True)
            if event.anonymous:
                message = (
                    f"{event.name} is anonymous, so no log can be recognised as it. Choose another event."
                )
                self.report.error((*location, "name"), message)
            return event
        return None
