"""A send's decoded call, in one line for people."""

from typing import Any

from rflow_project.expressions.helpers import format_units
from rflow_values import exact_json


def describe_call(call: dict[str, Any]) -> str:
    """Text arguments are quoted as JSON, so that none can pass for part of the description."""
    coins = f"{format_units(call['value'])} native coin"
    if call["function"]:
        arguments = ", ".join(f"{name}={exact_json.dumps(value)}" for name, value in call["args"].items())
        what = f"{call['contract']}.{call['function'].partition('(')[0]}({arguments}) at {call['to']}"
        what += f" with {coins}" if call["value"] else ""
    else:
        what = f"{coins} to {call['to']}" + (f" with data {call['data']}" if call["data"] != "0x" else "")
    return f"{what}, from {call['signer']} on {call['network']}"
