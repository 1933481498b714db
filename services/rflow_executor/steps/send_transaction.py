"""`send_transaction`: hands a call to its signer's send loop, and later takes the outcome.

Leasing a run withdraws its queued send. So a send seen here has either taken a nonce or been refused, and
one that is gone is simply rendered and queued again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from uuid_utils.compat import uuid7

from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.tokens import token_move
from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, Parked, Retryable, Skipped, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_executor.steps import approval
from rflow_executor.steps.calls import render_target
from rflow_journal.documents import DecodedCall, Expectation, ExpectedEvent, GasSettings
from rflow_journal.sends import NewSend, Send, is_void
from rflow_journal.statuses import CancelReason, RunStatus, SendStatus
from rflow_project.actions.send_transaction import SendTransaction
from rflow_project.expressions import templates
from rflow_project.expressions.values import identity, to_plain
from rflow_project.models.base import to_amount, to_height
from rflow_values import exact_json
from rflow_values.errors import declared


def _own_send(attempt: Attempt) -> Send | None:
    """The send that this attempt queued, if it has taken a nonce or been refused."""
    send = next(
        (send for send in attempt.records.sends.of(attempt.key) if str(send.id) == attempt.state.get("send")),
        None,
    )
    # One that was stopped for a reorg has not failed: it is made anew, should its log come back.
    return None if send and send.cancel == CancelReason.REORG and is_void(send) else send


@dataclass(frozen=True, slots=True)
class _Payload:
    call: DecodedCall
    data: bytes
    gas_limit: int | None


async def perform(attempt: Attempt, action: SendTransaction) -> Done | Skipped | Parked:
    if send := _own_send(attempt):
        return _outcome(attempt, action, send)
    payload = _render(attempt, action)
    # The items of a for_each are approved together, before any of them gets here.
    has_own_approval = not step_keys.is_item(attempt.key) or step_keys.is_undo(attempt.key)
    held = await approval.gate(attempt, payload.call, [attempt.scope]) if has_own_approval else None
    return held or _queue(attempt, _new_send(attempt, action, payload))


def _outcome(attempt: Attempt, action: SendTransaction, send: Send) -> Skipped | Parked:
    """What a send that has left the queue and not paid means for its step. Raises StepFailed if it failed.

    The stepper itself takes one that has paid, or may have.
    """
    # Later steps would act as if it had not happened, so `continue` waits until no reorg can revive it.
    awaits_finality = attempt.step.on_failure == "continue" or send.cancel == CancelReason.REORG
    if send.status == SendStatus.PENDING or (awaits_finality and not is_void(send)):
        return Parked(RunStatus.WAITING_TX, attempt.state)
    assert send.error is not None
    kind = send.error["kind"]
    if kind == ErrorKind.COOLDOWN:
        return Skipped()
    needs_operator = kind == ErrorKind.REORG or send.cancel == CancelReason.OPERATOR
    retryable = Retryable.IF_ASKED
    if needs_operator or send.status == SendStatus.CONFIRMED:
        retryable = Retryable.NEVER
    elif "out_of_gas_at" in send.error and action.gas_limit is None:
        retryable = Retryable.BY_DEFAULT
    raise StepFailed(
        kind,
        send.error["message"],
        retryable,
        needs_operator=needs_operator,
    )


def _render(attempt: Attempt, action: SendTransaction) -> _Payload:
    target = render_target(attempt, action)
    data = target.data if action.data is None else attempt.field(action, "data", to_bytes)
    value = attempt.field(action, "value", to_amount)
    call = DecodedCall(
        network=action.network,
        chain_id=attempt.project.network(action.network).chain_id,
        signer=action.signer,
        sender=attempt.effects.lookups.signer_address(attempt.project, action.signer),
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
    earlier = attempt.records.sends.of(attempt.key)
    ran_out_at = [
        send.error["out_of_gas_at"] for send in earlier if send.error and "out_of_gas_at" in send.error
    ]
    gas = action.gas and action.gas.model_dump(exclude_unset=True, exclude={"bump_after"})
    return NewSend(
        id=uuid7(),
        run_id=attempt.run.id,
        lineage_id=attempt.run.lineage_id,
        external_id=step_keys.resend_id(
            attempt.external_id, sum(send.status == SendStatus.CONFIRMED for send in earlier)
        ),
        step_key=attempt.key,
        revision=attempt.revision.number,
        network=call["network"],
        chain_id=call["chain_id"],
        signer=call["signer"],
        sender=call["sender"],
        to=call["to"],
        value=call["value"],
        data=payload.data,
        recipient=move.recipient if move else call["to"],
        call=call,
        amount=move.amount if move else None,
        gas_limit=payload.gas_limit,
        gas=cast(GasSettings | None, gas),
        expires_after=action.expires_after,
        cooldown=attempt.step.cooldown.period if attempt.step.cooldown else None,
        cooldown_key=_cooldown_key(attempt),
        min_block=attempt.min_block(call["network"]),
        steps_revision=attempt.run.revision,
        defined_as=attempt.run.defined_as,
        expect=_expectation(attempt, action),
        min_gas=max(ran_out_at, default=None),
    )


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


def _cooldown_key(attempt: Attempt) -> str | None:
    """What sends share if they count against each other. It is stored, so its form must never change."""
    rule = attempt.step.cooldown
    if rule is None:
        return None
    if rule.key is None:
        return exact_json.digest(attempt.key)
    given = identity(attempt.render(rule.key))
    return exact_json.digest([step_keys.step_id_of(attempt.key), attempt.step.id, given])


def _queue(attempt: Attempt, send: NewSend) -> Parked:
    deadline = None
    if attempt.step.timeout:
        earlier = attempt.state.get("deadline")
        deadline = datetime.fromisoformat(earlier) if earlier else attempt.now + attempt.step.timeout
        if deadline <= attempt.now:
            raise StepFailed(
                ErrorKind.TIMEOUT, "the send took no nonce within its timeout", Retryable.IF_ASKED
            )
    state = {**attempt.state, "send": send.id, "deadline": deadline}
    return Parked(RunStatus.WAITING_TX, state, deadline, new_sends=[send])


HANDLER = Handler(
    SendTransaction,
    perform,
    is_underway=lambda attempt: _own_send(attempt) is not None,
    preview=lambda attempt, action: _render(attempt, action).call,
)
