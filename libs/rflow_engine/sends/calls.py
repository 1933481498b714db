"""What decoded calls move, and each in one line for people."""

from collections import Counter
from collections.abc import Iterable

from rflow_chain.hexes import to_bytes
from rflow_chain.tokens import ALLOWING_SELECTORS, token_move
from rflow_engine.sends.meanings import names_an_nft
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.documents import CallBatch, DecodedCall, TokenTotal
from rflow_project.expressions.helpers import format_units
from rflow_values import exact_json


def calls_in(subject: DecodedCall | CallBatch) -> list[DecodedCall]:
    """The calls of a batch, or the one call."""
    if "items" in subject:
        return subject["items"]
    return [subject]


def is_allowance(call: DecodedCall) -> bool:
    """Whether the call lets somebody take tokens, by an `approve` or a permit."""
    return bool(call["signs"]["permit"]) if "signs" in call else call["data"].startswith(ALLOWING_SELECTORS)


def is_unlimited(allowance: int) -> bool:
    """Whether the allowance means "no limit", as the largest number that a token or Permit2 can store does."""
    return allowance >= 2**128 - 1 or allowance == 2**96 - 1


def totals_of(calls: Iterable[DecodedCall], *, is_for_digest: bool = False) -> list[TokenTotal]:
    """What the calls move, and apart from that what they release, for each token on each network.

    An NFT counts as one unit. A digest's totals keep their first form, which adds in allowances and the ids of NFTs.
    """
    sums: Counter[tuple[str, str, str | None, bool]] = Counter()
    for call in calls:
        allows = not is_for_digest and is_allowance(call)
        if call["value"]:
            sums[call["network"], "native", None, False] += call["value"]
        if "signs" in call:
            if permit := call["signs"]["permit"]:
                name = call["contract"] if permit["token"] == call["to"] else None
                sums[call["network"], permit["token"], name, allows] += permit["amount"]
        elif move := token_move(to_bytes(call["data"])):
            amount = 1 if names_an_nft(call) and not is_for_digest else move.amount
            if amount:
                sums[call["network"], call["to"], call["contract"], allows] += amount
    totals = []
    for (network, token, name, allows), amount in sums.items():
        total = TokenTotal(network=network, token=token, contract=name, amount=amount)
        totals.append(total | {"is_allowance": True} if allows else total)
    return totals


def batch_of(calls: list[DecodedCall]) -> CallBatch:
    """The calls as one subject for an approval. That holds for its digest, so its form must never change."""
    return CallBatch(items=calls, totals=totals_of(calls, is_for_digest=True))


def totals_to_show(totals: list[TokenTotal], calls: list[DecodedCall]) -> list[TokenTotal]:
    """These calls' totals, with allowances separate from payments, and NFTs counted.

    Those of a `CallBatch` are a digest's, and so are those that the first release stored.
    """
    is_done = any("is_allowance" in total for total in totals)
    if is_done or not any(is_allowance(call) or names_an_nft(call) for call in calls):
        return totals
    decimals = {(total["network"], total["token"]): total.get("decimals") for total in totals}
    return [
        total | {"decimals": decimals.get((total["network"], total["token"]))} for total in totals_of(calls)
    ]


def describe_total(total: TokenTotal) -> str:
    """The total in words: in whole tokens if the decimals are known, and otherwise in the smallest units."""
    is_native = total["token"] == "native"
    name = "native coin" if is_native else total["contract"] or total["token"]
    decimals = 18 if is_native else total.get("decimals")
    amount = f"{total['amount']} units of" if decimals is None else format_units(total["amount"], decimals)
    if total.get("is_allowance"):
        amount = "an UNLIMITED allowance of" if is_unlimited(total["amount"]) else f"an allowance of {amount}"
    return f"{amount} {name} on {total['network']}"


def describe_effect(total: TokenTotal) -> str:
    """What a call does with the total, to follow the word "it"."""
    return f"{'gives' if total.get('is_allowance') else 'moves'} {describe_total(total)}"


def describe_call(subject: DecodedCall | CallBatch) -> str:
    """A call, or a batch with its first call, in one line."""
    if "items" not in subject:
        return _describe_one(subject)

    calls = subject["items"]
    totals = ", ".join(map(describe_total, totals_to_show(subject["totals"], calls)))
    if "sweeps" in calls[0]:
        totals = "WHATEVER THEIR ADDRESSES HOLD"
    return (
        f"{len(calls)} call(s), in all {totals or 'no tokens or coin'}. The first: {_describe_one(calls[0])}"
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
    return f"REJECTED before, by {request.decided_by}: {request.reason_text}"
