"""Checks each kind of action, and works out what its output will hold."""

from collections.abc import Callable
from typing import Any

from rflow_chain.abi.members import Function
from rflow_chain.abi.params import in_order
from rflow_chain.hexes import to_address, to_bytes
from rflow_project.checks.checker import Checker, log_outline
from rflow_project.checks.names import Outline, outline_of
from rflow_project.expressions import templates
from rflow_project.models.actions import ContractCall, Delay, HttpCall, Notify, Read, SendTransaction, WaitFor
from rflow_project.models.base import to_amount, to_height
from rflow_project.models.project import declared
from rflow_project.problems import Location
from rflow_values.durations import to_duration
from rflow_values.errors import shown
from rflow_values.headers import HEADER_NAME
from rflow_values.times import to_time


def _check_constants(
    checker: Checker, action: Any, location: Location, **converters: Callable[[Any], Any]
) -> None:
    """A value with no expression in it can be tried now."""
    for key, convert in converters.items():
        value = getattr(action, key)
        if value is not None and templates.is_constant(value):
            with checker.report.at(*location, key):
                convert(value)


def _check_call(checker: Checker, call: ContractCall, location: Location) -> Function | None:
    has_network = checker.has_network(call.network, location)
    _check_constants(checker, call, location, to=to_address)
    if call.contract is None or not checker.has_contract(call.contract, location):
        return None
    if has_network and call.to is None:
        with checker.report.at(*location, "network"):
            checker.project.only_address(call.contract, call.network)
    if call.function is None:
        return None
    with checker.report.at(*location, "function"):
        function = checker.project.contract(call.contract).interface.function(call.function)
        _check_arguments(checker, function, call.args, (*location, "args"))
        return function
    return None


def _check_arguments(checker: Checker, function: Function, arguments: Any, location: Location) -> None:
    with checker.report.at(*location):
        if templates.whole_expression(arguments):
            return
        for position, value in enumerate(in_order(function.inputs, arguments)):
            if templates.is_constant(value):
                key = function.argument_names[position] if isinstance(arguments, dict) else position
                with checker.report.at(*location, key):
                    function.inputs[position].to_wire(value)


def _send(checker: Checker, send: SendTransaction, location: Location) -> Outline:
    _check_call(checker, send, location)
    _check_constants(checker, send, location, value=to_amount, data=to_bytes, gas_limit=to_height)
    if not checker.draft.is_broken("signers", send.signer):
        with checker.report.at(*location, "signer"):
            declared(checker.project.signers, send.signer, "signer")
    return outline_of(["tx_hash", "block_number", "gas_used", "fee", "events"])


def _read(checker: Checker, read: Read, location: Location) -> Outline:
    function = _check_call(checker, read, location)
    _check_constants(checker, read, location, balance=to_address)
    if function and not function.outputs:
        fix = "Add `returns (...)` to its signature in the ABI."
        checker.report.error((*location, "function"), f"{function.signature} returns nothing to read. {fix}")
    return outline_of(["result"])


def _http_call(checker: Checker, call: HttpCall, location: Location) -> Outline:
    if not call.url.strip().lower().startswith(("http://", "https://", "${")):
        checker.report.error((*location, "url"), "expected a URL that starts with http:// or https://")
    for name in call.headers if isinstance(call.headers, dict) else ():
        if not HEADER_NAME.fullmatch(name):
            checker.report.error((*location, "headers", name), f"{shown(name)} cannot be a header's name")
    return outline_of(["status", "headers", "body"])


def _set(checker: Checker, values: dict[str, Any], location: Location) -> Outline:
    return outline_of(values) if values else None


def _notify(checker: Checker, notify: Notify, location: Location) -> Outline:
    checker.check_channels(filter(templates.is_constant, notify.channels), (*location, "channels"))
    return {}


def _delay(checker: Checker, delay: Delay, location: Location) -> Outline:
    _check_constants(checker, delay, location, duration=to_duration, until=to_time)
    return {}


def _wait_for(checker: Checker, wait: WaitFor, location: Location) -> Outline:
    event = checker.event(wait.event, (*location, "event"))
    for name, value in wait.match.items() if event else ():
        with checker.report.at(*location, "match", name):
            assert event is not None
            param = declared(dict(zip(event.argument_names, event.inputs, strict=True)), name, "argument")
            if templates.is_constant(value):
                param.as_logged(value)
    return {**log_outline(event), "timed_out": None}


def _nothing_to_check(checker: Checker, action: Any, location: Location) -> Outline:
    return {}


ACTION_CHECKS: dict[str, Callable[[Checker, Any, Location], Outline]] = {
    "send_transaction": _send,
    "read": _read,
    "http_call": _http_call,
    "set": _set,
    "assert": _nothing_to_check,
    "notify": _notify,
    "delay": _delay,
    "wait_for": _wait_for,
}
