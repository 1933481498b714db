"""Renders the contract call of a `read` or a `send_transaction`."""

from typing import Any

from rflow_chain.abi.members import Function
from rflow_chain.hexes import check_chain, to_address
from rflow_executor.runner.attempt import Attempt
from rflow_project.expressions import templates
from rflow_project.models.contract_call import ContractCall
from rflow_values.records import fast_record


@fast_record
class Target:
    to: str
    function: Function | None
    data: bytes


def render_target(attempt: Attempt, call: ContractCall) -> Target:
    """The address, function and calldata that the call's fields render to."""
    chain_id = attempt.project.network(call.network).chain_id

    def on_this_chain(value: Any) -> Any:
        for _, text in templates.strings(value):
            check_chain(text, [chain_id])
        return value

    if call.to is not None:
        to = attempt.field(call, "to", lambda value: to_address(on_this_chain(value)))
    else:
        to = attempt.project.only_address(call.contract or "", call.network)
    if call.contract is None or call.function is None:
        return Target(to, None, b"")
    function = attempt.project.contract(call.contract).interface.function(call.function)
    return Target(
        to, function, attempt.field(call, "args", lambda value: function.encode_call(on_this_chain(value)))
    )
