"""Renders the contract call of a `read` or a `send_transaction`."""

from dataclasses import dataclass

from rflow_chain.abi.members import Function
from rflow_chain.hexes import to_address
from rflow_executor.runner.attempt import Attempt
from rflow_project.models.contract_call import ContractCall


@dataclass(frozen=True, slots=True)
class Target:
    to: str
    function: Function | None
    data: bytes


def render_target(attempt: Attempt, call: ContractCall) -> Target:
    """The address, function and calldata that the call's fields render to."""
    if call.to is not None:
        to = attempt.field(call, "to", to_address)
    else:
        to = attempt.project.only_address(call.contract or "", call.network)
    if call.contract is None or call.function is None:
        return Target(to, None, b"")
    function = attempt.project.contract(call.contract).interface.function(call.function)
    return Target(to, function, attempt.field(call, "args", function.encode_call))
