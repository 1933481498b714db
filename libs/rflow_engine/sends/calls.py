"""A send's decoded call, in one line for people."""

from collections.abc import Iterable
from typing import Any

from rflow_chain.hexes import to_bytes
from rflow_chain.tokens import token_move
from rflow_project.expressions.helpers import format_units
from rflow_values import exact_json


def totals_of(calls: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """What the calls move or release, for each token on each network."""
    sums: dict[tuple[str, str, str | None], int] = {}
    for call in calls:
        move = token_move(to_bytes(call["data"]))
        amounts = {
            ("native", None): call["value"],
            (call["to"], call["contract"]): move.amount if move else 0,
        }
        for (token, name), amount in amounts.items():
            if amount:
                sums[call["network"], token, name] = sums.get((call["network"], token, name), 0) + amount
    return [
        {"network": network, "token": token, "contract": name, "amount": amount}
        for (network, token, name), amount in sums.items()
    ]


def describe_total(total: dict[str, Any]) -> str:
    is_native = total["token"] == "native"
    name = "native coin" if is_native else total["contract"] or total["token"]
    decimals = 18 if is_native else total.get("decimals")
    amount = f"{total['amount']} units of" if decimals is None else format_units(total["amount"], decimals)
    return f"{amount} {name} on {total['network']}"


def describe_call(call: dict[str, Any]) -> str:
    """Text arguments are quoted as JSON, so that none can pass for part of the description."""
    if "items" in call:
        totals = ", ".join(map(describe_total, call["totals"])) or "no tokens or coin"
        return f"{len(call['items'])} call(s), in all {totals}. The first: {describe_call(call['items'][0])}"
    coins = f"{format_units(call['value'])} native coin"
    if call["function"]:
        arguments = ", ".join(f"{name}={exact_json.dumps(value)}" for name, value in call["args"].items())
        what = f"{call['contract']}.{call['function'].partition('(')[0]}({arguments}) at {call['to']}"
        what += f" with {coins}" if call["value"] else ""
    else:
        what = f"{coins} to {call['to']}" + (f" with data {call['data']}" if call["data"] != "0x" else "")
    return f"{what}, from {call['signer']} on {call['network']}"
