"""`send_transaction`: hands a call to its signer's send loop, and later takes the outcome."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.tokens import token_move
from rflow_engine.sends.batches import is_plain_transfer
from rflow_executor.runner.attempt import Attempt, Done, Parked, Skipped
from rflow_executor.runner.handler import Handler
from rflow_executor.steps import payments, routes
from rflow_executor.steps.calls import render_target
from rflow_journal.documents import BatchSettings, DecodedCall, Expectation, ExpectedEvent
from rflow_journal.sends import NewSend, Send, SendOptions
from rflow_journal.statuses import Carriage
from rflow_project.actions.send_transaction import SendTransaction
from rflow_project.expressions import templates
from rflow_project.expressions.values import to_plain
from rflow_project.models.base import to_amount, to_height
from rflow_values.errors import declared
from rflow_values.records import fast_record

_MOST_FAILED_BATCHES = 2


@fast_record
class _Payload:
    call: DecodedCall
    data: bytes
    gas_limit: int | None


async def perform(attempt: Attempt, action: SendTransaction) -> Done | Skipped | Parked:
    if send := payments.own_send(attempt):
        return payments.outcome(attempt, send, raises_gas=action.gas_limit is None)
    payload = _render(attempt, action)
    return await payments.held_for_approval(attempt, payload.call) or payments.queue(
        attempt, _new_send(attempt, action, payload)
    )


def _render(attempt: Attempt, action: SendTransaction) -> _Payload:
    target = render_target(attempt, action)
    data = target.data if action.data is None else attempt.field(action, "data", to_bytes)
    value = attempt.field(action, "value", to_amount)
    call = DecodedCall(
        network=action.network,
        chain_id=attempt.project.network(action.network).chain_id,
        signer=action.signer,
        sender=routes.caller(attempt.effects, attempt.project, action.signer),
        to=target.to,
        value=value,
        contract=action.contract,
        function=target.function.signature if target.function else None,
        args=target.function.decode_call(data) if target.function else None,
        data=to_hex(data),
    )
    gas_limit = None if action.gas_limit is None else attempt.field(action, "gas_limit", to_height)
    return _Payload(call, data, gas_limit)


def _new_send(attempt: Attempt, action: SendTransaction, payload: _Payload) -> NewSend:
    call = payload.call
    move = token_move(payload.data)
    route = routes.route_for(attempt, action.signer)
    expires_after = action.expires_after
    if route.carriage == Carriage.PROPOSAL:  # it waits for people, so the step's timeout goes on applying
        expires_after = min(filter(None, (expires_after, attempt.step.timeout)), default=None)
    own = SendOptions(
        recipient=move.recipient if move else call["to"],
        amount=move.amount if move else None,
        gas_limit=payload.gas_limit,
        expect=_expectation(attempt, action),
        batch=_batch(attempt, action, payload, attempt.records.sends.of(attempt.key)),
    )
    shared = payments.transaction_options(attempt, action.network, action.gas, expires_after)
    return payments.new_send(attempt, call, payload.data, route.options | shared | own)


def _batch(
    attempt: Attempt, action: SendTransaction, payload: _Payload, earlier: Sequence[Send]
) -> BatchSettings | None:
    """How the payment may share a transaction. One whose batches keep failing on the chain goes alone."""
    failed = sum(
        send.carrier_id is not None and send.cancel is None and send.error is not None for send in earlier
    )
    batch = action.batch
    if (
        batch is None
        or failed >= _MOST_FAILED_BATCHES
        or not is_plain_transfer(payload.call["value"], payload.data)
    ):
        return None
    via = None if action.signer in attempt.project.safes else batch.via_on(attempt.project, action.network)
    return BatchSettings(max=batch.max, wait_ms=batch.wait // timedelta(milliseconds=1), via=via)


def _expectation(attempt: Attempt, action: SendTransaction) -> Expectation | None:
    """The step's `expect`, with the ABI entries and the values that it refers to as they are now."""
    expect = action.expect
    if expect is None:
        return None

    def event(name: str, where: str | bool = True) -> ExpectedEvent:
        return ExpectedEvent(
            name=name, where=where, abi=declared(attempt.project.event_entries, name, "event")
        )

    function = None
    if action.contract and action.function and expect.returns:
        contract = attempt.project.contract(action.contract)
        called = contract.interface.function(action.function)
        function = next(entry for member, entry in contract.interface.json_entries if member is called)
    return Expectation(
        event=event(expect.event.name, expect.event_test) if expect.event else None,
        not_events=[event(name) for name in expect.not_event],
        returns=expect.returns,
        function=function,
        code=expect.code,
        scope=_values_used(attempt, [expect.event_test, expect.returns]),
    )


def _values_used(attempt: Attempt, conditions: list[Any]) -> dict[str, Any]:
    """The part of the attempt's scope that the conditions refer to."""
    used: dict[str, Any] = {}
    paths = [path for path in templates.references(conditions) if path[0] in attempt.scope]
    for name, *below in sorted(paths, key=len):
        value = attempt.scope[name]
        if below and isinstance(value, Mapping) and below[0] in value:
            used.setdefault(name, {})[below[0]] = to_plain(value[below[0]])
        else:
            used[name] = value() if callable(value) else to_plain(value)
    return used


HANDLER = Handler(
    SendTransaction,
    perform,
    is_underway=lambda attempt: payments.own_send(attempt) is not None,
    preview=lambda attempt, action: _render(attempt, action).call,
)
