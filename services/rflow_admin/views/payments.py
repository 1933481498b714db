"""Calls and payments as people read them: in whole tokens, and with names."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from rflow_admin.views.common import Amount
from rflow_admin.views.names import Names
from rflow_admin.views.sends import CarrierView, send_views
from rflow_engine.lineages import step_keys
from rflow_engine.sends.calls import describe_call, is_unlimited
from rflow_engine.sends.meanings import CallKind, Meaning, meaning_of
from rflow_engine.sends.standing import SendState, state_of
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall
from rflow_journal.sends import SendOfWorkflow

_ALLOWING = (CallKind.ALLOWANCE, CallKind.PERMIT)
_LISTED = 5


class Sum(BaseModel):
    kind: CallKind
    network: str
    token: str | None
    """An address, or native."""
    unit: str | None
    """What the project file calls the token. One that it does not declare goes by its address."""
    amount: str | None
    """In whole tokens, if their decimals are known."""
    raw_amount: Amount | None
    is_unlimited: bool


class Intent(Sum):
    """What one call is to do."""

    signer: str | None
    to: str
    to_name: str | None
    owner: str | None
    """Whose money it is, if not the signer's."""
    owner_name: str | None
    function: str | None
    args: dict[str, Any] | None
    """Of a call or a signature that is more than an amount and an address."""
    text: str


class Payment(Intent):
    step_id: str
    is_undo: bool
    """It is a rollback's."""
    state: SendState
    tx_hash: str | None = None
    explorer_url: str | None = None
    decided_at: datetime | None = None
    final: bool = False
    carrier: CarrierView | None = None
    waiting_for: str | None = None
    error: str | None = None


def sum_of(names: Names, kind: CallKind, chain_id: int, token: str | None, amount: int | None) -> Sum:
    unit = names.of_token(chain_id, token) if token else None
    return Sum(
        kind=kind,
        network=names.project.network_name(chain_id) or f"chain {chain_id}",
        token=token,
        unit=unit and unit.symbol,
        amount=unit and unit.text_of(amount),
        raw_amount=amount,
        is_unlimited=kind in _ALLOWING and is_unlimited(amount or 0),
    )


def sums_of(names: Names, meanings: Iterable[tuple[int, Meaning]]) -> list[Sum]:
    """The totals of meanings, each of which comes with its chain. Coin beside a call counts as paid."""
    sums: Counter[tuple[CallKind, int, str | None]] = Counter()
    for chain_id, meaning in meanings:
        if meaning.amount:
            kind = CallKind.PAYMENT if meaning.kind is CallKind.CALL else meaning.kind
            sums[kind, chain_id, meaning.token] += meaning.amount
    return [sum_of(names, *key, amount) for key, amount in sums.items()]


def sums_of_calls(names: Names, calls: Iterable[DecodedCall]) -> list[Sum]:
    return sums_of(names, ((call["chain_id"], meaning_of(call)) for call in calls))


def describe_sum(total: Sum) -> str:
    amount = f"{total.raw_amount} units of" if total.amount is None else total.amount
    if total.kind not in _ALLOWING:
        return f"{amount} {total.unit}"
    what = (
        f"an UNLIMITED allowance of {total.unit}"
        if total.is_unlimited
        else f"an allowance of {amount} {total.unit}"
    )
    return what if total.kind is CallKind.ALLOWANCE else f"a signature that gives {what}"


def intent_of(names: Names, chain_id: int, meaning: Meaning, call: DecodedCall | None) -> Intent:
    total = sum_of(names, meaning.kind, chain_id, meaning.token, meaning.amount)
    to_name = names.of_address(chain_id, meaning.to)
    to = f"{meaning.to} ({to_name})" if to_name else meaning.to
    is_plain = meaning.kind not in (CallKind.CALL, CallKind.SIGNATURE)
    function = None
    args = None
    if call and not is_plain:
        text = describe_call(call)
        function = call["signs"]["type"] if "signs" in call else call["function"]
        args = call["args"] if function else {"data": call["data"]}
        if "signs" in call and call["signs"]["domain"]:
            args = {"message": args, "domain": call["signs"]["domain"]}
    else:
        what = (
            f"all the {total.unit} that it holds" if meaning.kind is CallKind.SWEEP else describe_sum(total)
        )
        source = f" from {meaning.owner}" if meaning.owner else ""
        text = f"{what}{source} {'for' if meaning.kind in _ALLOWING else 'to'} {to} on {total.network}"
    owner = meaning.owner or (call["sender"] if call and "sweeps" in call else None)
    return Intent(
        **dict(total),
        signer=call["signer"] if call else None,
        to=meaning.to,
        to_name=to_name,
        owner=owner,
        owner_name=owner and names.of_address(chain_id, owner),
        function=function,
        args=args,
        text=text,
    )


async def intents_of(db: Connection, names: Names, calls: Sequence[DecodedCall]) -> list[Intent]:
    meanings = list(map(meaning_of, calls))
    parties = {each for meaning in meanings for each in (meaning.to, meaning.owner) if each}
    await names.look_up(db, parties | {call["sender"] for call in calls if "sweeps" in call})
    return [
        intent_of(names, call["chain_id"], meaning, call)
        for call, meaning in zip(calls, meanings, strict=True)
    ]


def not_sent(intent: Intent, step_key: str) -> Payment:
    return Payment(
        **dict(intent), step_id=step_key, is_undo=step_keys.is_undo(step_key), state=SendState.NOT_SENT
    )


async def payments_of(db: Connection, names: Names, found: Sequence[SendOfWorkflow]) -> list[Payment]:
    intents = await intents_of(db, names, [send.call for send in found])
    payments = []
    for send, intent, view in zip(found, intents, await send_views(db, found), strict=True):
        explorer = names.explorer(send.chain_id)
        payments.append(
            Payment(
                **dict(intent),
                step_id=send.step_key,
                is_undo=step_keys.is_undo(send.step_key),
                state=state_of(send),
                tx_hash=view.tx_hash,
                explorer_url=f"{explorer}/tx/{view.tx_hash}" if explorer and view.tx_hash else None,
                decided_at=send.decided_at or (send.nonce_taken_at if send.block_hash else None),
                final=send.final,
                carrier=view.carrier,
                waiting_for=view.waiting_for,
                error=send.error["message"] if send.error else None,
            )
        )
    return payments


async def describe_calls(
    db: Connection, names: Names, label: str, calls: Collection[DecodedCall]
) -> list[str]:
    """Lines for a plan: the totals of several calls, and the largest few themselves."""
    largest = heapq.nlargest(_LISTED, calls, key=lambda call: meaning_of(call).amount or 0)
    listed = [intent.text for intent in await intents_of(db, names, largest)]
    if len(calls) == 1:
        return [f"{label}: {listed[0]}"]
    totals = ", ".join(f"{describe_sum(each)} on {each.network}" for each in sums_of_calls(names, calls))
    more = [f"- and {len(calls) - _LISTED:,} more"] if len(calls) > _LISTED else []
    heading = f"{label}: {len(calls):,} calls" + (f", in all {totals}" if totals else "")
    return [heading, *(f"- {text}" for text in listed), *more]
