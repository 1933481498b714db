"""Renders the contract call of a `read` or a `send_transaction`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from rflow_chain.abi.members import Function
from rflow_chain.hexes import to_address
from rflow_executor.runner.attempt import Attempt
from rflow_project.models.actions import ContractCall
from rflow_values.errors import BadValue

_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class Target:
    to: str
    function: Function | None
    data: bytes


def field(attempt: Attempt, action: object, name: str, convert: Callable[[Any], _Value]) -> _Value:
    try:
        return convert(attempt.render(getattr(action, name)))
    except BadValue as error:
        raise BadValue(f"{name}: {error}") from None


def render_target(attempt: Attempt, call: ContractCall) -> Target:
    if call.to is not None:
        to = field(attempt, call, "to", to_address)
    else:
        to = attempt.project.only_address(call.contract or "", call.network)
    if call.contract is None or call.function is None:
        return Target(to, None, b"")
    function = attempt.project.contract(call.contract).interface.function(call.function)
    return Target(to, function, field(attempt, call, "args", function.encode_call))
