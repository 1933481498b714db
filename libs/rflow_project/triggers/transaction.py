"""`transaction`: fires on a transaction, whether or not it logs anything or succeeds."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import model_validator

from rflow_chain.abi.members import Function
from rflow_chain.hexes import to_hex
from rflow_project.checks.names import Outline, outline_of
from rflow_project.models.activity import ActivityTrigger
from rflow_project.models.base import Text, to_amount
from rflow_project.models.trigger import RehearsalStart
from rflow_values.errors import BadValue, declared
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker
    from rflow_project.models.project import Project

SUCCESS = "success"
REVERTED = "reverted"


class TransactionTrigger(ActivityTrigger):
    contract: Text | None = None
    """The contract that is called, in place of `to`."""
    function: Text | None = None
    """Its name, or its signature when the name is overloaded. By default, any call of the contract."""
    status: Literal["success", "reverted", "any"] = "success"
    """Which transactions count."""

    @model_validator(mode="after")
    def _watches_something(self) -> Self:
        if self.contract is None and self.function is not None:
            raise BadValue("function needs a contract. Add it.")
        if self.contract is None and self.to is None and self.from_ is None:
            raise BadValue("it watches nothing. Add a contract, or `from` or `to`.")
        if self.contract is not None and self.to is not None:
            raise BadValue("contract replaces `to`. Keep one of the two.")
        return self

    def heard_function(self, project: "Project") -> Function | None:
        if self.contract is None or self.function is None:
            return None
        return project.contract(self.contract).interface.function(self.function)

    def check(
        self, checker: "Checker", workflow: str, scope: dict[str, Outline], location: Location
    ) -> Outline:
        arguments = None
        has_network = checker.has_network(self.network, location)
        if self.contract and checker.has_contract(self.contract, location):
            with checker.report.at(*location, "contract"):
                if has_network and checker.project.deployment(self.contract, self.network).factory:
                    raise BadValue(
                        "a factory's children cannot be watched here. Keep them in an address set."
                    )
            with checker.report.at(*location, "function"):
                if function := self.heard_function(checker.project):
                    arguments = outline_of(function.argument_names)
        own = {"args": arguments, **outline_of(["function", "data", "value", "status"])}
        return self.check_shared(checker, own, scope, location)

    def made_up(self, given: dict[str, Any], start: RehearsalStart) -> dict[str, Any]:
        status = str(given.get("status", REVERTED if self.status == REVERTED else SUCCESS))
        declared(dict.fromkeys([SUCCESS, REVERTED]), status, "status")
        own = {name: given.get(name) for name in ("function", "args")} | {"data": given.get("data", "0x")}
        if function := self.heard_function(start.project):
            data = function.encode_call(given.get("args", []))
            own = {"function": function.name, "args": function.decode_call(data), "data": to_hex(data)}
        if self.contract:
            own["to"] = start.project.deployment(self.contract, self.network).addresses[0]
        return self.made_up_with(
            own | {"value": to_amount(given.get("value", 0)), "status": status}, given, start
        )
