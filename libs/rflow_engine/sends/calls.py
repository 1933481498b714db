"""What decoded calls move, and each in one line for people."""

from collections import Counter
from collections.abc import Iterable

from rflow_chain.hexes import to_bytes
from rflow_chain.tokens import token_move
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.documents import CallBatch, DecodedCall, TokenTotal
from rflow_project.expressions.helpers import format_units
from rflow_values import exact_json


def calls_in(subject: DecodedCall | CallBatch) -> list[DecodedCall]:
    """The calls of a batch, or the one call."""
    if "items" in subject:
        return subject["items"]
    return [subject]


def totals_of(calls: Iterable[DecodedCall]) -> list[TokenTotal]:
    """What the calls move or release, for each token on each network."""
    sums: Counter[tuple[str, str, str | None]] = Counter()
    for call in calls:
        if call["value"]:
            sums[call["network"], "native", None] += call["value"]
        if "signs" in call:
            if permit := call["signs"]["permit"]:
                name = call["contract"] if permit["token"] == call["to"] else None
                sums[call["network"], permit["token"], name] += permit["amount"]
        elif (move := token_move(to_bytes(call["data"]))) and move.amount:
            sums[call["network"], call["to"], call["contract"]] += move.amount
    return [
        TokenTotal(network=network, token=token, contract=name, amount=amount)
        for (network, token, name), amount in sums.items()
    ]


def describe_total(total: TokenTotal) -> str:
    """The total in words: in whole tokens if the decimals are known, and otherwise in the smallest units."""
    is_native = total["token"] == "native"
    name = "native coin" if is_native else total["contract"] or total["token"]
    decimals = 18 if is_native else total.get("decimals")
    amount = f"{total['amount']} units of" if decimals is None else format_units(total["amount"], decimals)
    return f"{amount} {name} on {total['network']}"


def describe_call(subject: DecodedCall | CallBatch) -> str:
    """A call, or a batch with its first call, in one line."""
    if "items" not in subject:
        return _describe_one(subject)

    totals = ", ".join(map(describe_total, subject["totals"])) or "no tokens or coin"
    if "sweeps" in subject["items"][0]:
        totals = "WHATEVER THEIR ADDRESSES HOLD"
    return (
        f"{len(subject['items'])} call(s), in all {totals}. The first: {_describe_one(subject['items'][0])}"
    )


def _describe_one(call: DecodedCall) -> str:
    if "signs" in call:
        signs = call["signs"]
        what = exact_json.dumps(call["args"])
        if signs["domain"]:
            what = f"{signs['type']} {what} for the domain {exact_json.dumps(signs['domain'])}"
        return f"a signature by {call['signer']} of {what}"
    if "sweeps" in call and not (call["value"] or call["function"]):
        swept = call["sweeps"]
        what = "native coin" if swept["token"] == "native" else swept["token"]
        return f"all the {what} that {call['sender']} of {call['signer']} holds, to {swept['to']} on {call['network']}"
    coins = f"{format_units(call['value'])} native coin"
    if call["function"]:
        # Text arguments are quoted as JSON, so that none can pass for part of the description.
        arguments = ", ".join(
            f"{name}={exact_json.dumps(value)}" for name, value in (call["args"] or {}).items()
        )
        what = f"{call['contract']}.{call['function'].partition('(')[0]}({arguments}) at {call['to']}"
        what += f" with {coins}" if call["value"] else ""
    else:
        what = f"{coins} to {call['to']}" + (f" with data {call['data']}" if call["data"] != "0x" else "")
    return f"{what}, from {call['signer']} on {call['network']}"


def describe_rejection(request: ApprovalRequest) -> str:
    """Who rejected a call, and why."""
    return f"REJECTED before, by {request.decided_by}: {request.reason or 'no reason given'}"
