"""What `read` and `send_transaction` share: naming a function of a contract."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from rflow_chain.abi.members import Function
from rflow_chain.abi.params import in_order
from rflow_chain.hexes import to_address
from rflow_project.expressions import templates
from rflow_project.models.action import Action
from rflow_project.models.base import (
    Text,
)
from rflow_values.errors import BadValue
from rflow_values.problems import Location

if TYPE_CHECKING:
    from rflow_project.checks.checker import Checker


class ContractCall(Action):
    network: Text
    """Where the call is made."""
    contract: Text | None = None
    """The contract that is called."""
    function: Text | None = None
    """The function's name, or its signature when the name is overloaded."""
    args: Any = Field(default_factory=list)
    """A list in order, or a map by name."""
    to: Any = None
    """Overrides the contract's address."""

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        if self.function is not None and self.contract is None:
            raise BadValue("function needs a contract. Add it.")
        if self.contract and self.function is None and not {"data", "value"} & self.model_fields_set:
            raise BadValue("contract needs a function. Add it.")
        if self.function is None and self.args != []:
            raise BadValue("args needs a contract and a function. Add them.")
        if "to" in self.model_fields_set and self.to is None:
            raise BadValue("to is empty. Give it an address, or remove it.")
        return self

    def check_call(self, checker: "Checker", location: Location) -> Function | None:
        """The function that it calls, if it names one that exists. Mistakes go to the checker's report."""
        has_network = checker.has_network(self.network, location)
        checker.check_constants(self, location, to=to_address)
        if self.contract is None or not checker.has_contract(self.contract, location):
            return None
        if has_network and self.to is None:
            with checker.report.at(*location, "network"):
                checker.project.only_address(self.contract, self.network)
        if self.function is None:
            return None
        with checker.report.at(*location, "function"):
            function = checker.project.contract(self.contract).interface.function(self.function)
            _check_arguments(checker, function, self.args, (*location, "args"))
            return function
        return None


def _check_arguments(checker: "Checker", function: Function, arguments: Any, location: Location) -> None:
    with checker.report.at(*location):
        if templates.whole_expression(arguments):
            return
        for position, value in enumerate(in_order(function.inputs, arguments)):
            if templates.is_constant(value):
                key = function.argument_names[position] if isinstance(arguments, dict) else position
                with checker.report.at(*location, key):
                    function.inputs[position].to_wire(value)
