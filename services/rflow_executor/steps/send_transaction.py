"""`send_transaction`: hands a call to its signer's send loop, and later takes the outcome.

Leasing a run withdraws its queued send. So a send seen here has either taken a nonce or been refused, and
one that is gone is simply rendered and queued again.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import cast

from uuid_utils.compat import uuid7

from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.tokens import token_move
from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, Parked, Retryable, Skipped, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_executor.steps import approval
from rflow_executor.steps.calls import render_target
from rflow_journal.documents import DecodedCall, GasSettings
from rflow_journal.sends import NewSend, Send, is_void
from rflow_journal.statuses import CancelReason, RunStatus, SendStatus
from rflow_project.actions.send_transaction import SendTransaction
from rflow_project.expressions.values import identity
from rflow_project.models.base import to_amount, to_height
from rflow_values import exact_json


def _own_send(attempt: Attempt) -> Send | None:
    """The send that this attempt queued, if it has taken a nonce or been refused."""
    send = next((send for send in attempt.records.sends if str(send.id) == attempt.state.get("send")), None)
    # One that was stopped for a reorg has not failed: it is made anew, should its log come back.
    return None if send and send.cancel == CancelReason.REORG and is_void(send) else send


@dataclass(frozen=True, slots=True)
class _Payload:
    call: DecodedCall
    data: bytes
    gas_limit: int | None


async def perform(attempt: Attempt, action: SendTransaction) -> Done | Skipped | Parked:
    if send := _own_send(attempt):
        return _outcome(attempt, send)
    payload = _render(attempt, action)
    # The items of a for_each are approved together, before any of them gets here.
    has_own_approval = not step_keys.is_item(attempt.key) or step_keys.is_undo(attempt.key)
    held = await approval.gate(attempt, payload.call, [attempt.scope]) if has_own_approval else None
    return held or _queue(attempt, _new_send(attempt, action, payload))


def _outcome(attempt: Attempt, send: Send) -> Done | Skipped | Parked:
    """What a send that has left the queue means for its step. Raises StepFailed if it failed."""
    if send.status == SendStatus.CONFIRMED:
        return Done(send.output)
    # Later steps would act as if it had not happened, so `continue` waits until no reorg can revive it.
    awaits_finality = attempt.step.on_failure == "continue" or send.cancel == CancelReason.REORG
    if send.status == SendStatus.PENDING or (awaits_finality and not is_void(send)):
        return Parked(RunStatus.WAITING_TX, attempt.state)
    assert send.error is not None
    kind = send.error["kind"]
    if kind == ErrorKind.COOLDOWN:
        return Skipped()
    needs_operator = kind == ErrorKind.REORG or send.cancel == CancelReason.OPERATOR
    raise StepFailed(
        kind,
        send.error["message"],
        Retryable.NEVER if needs_operator else Retryable.IF_ASKED,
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
        sender=attempt.effects.keys.get(attempt.project, action.signer).address,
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
    gas = action.gas and action.gas.model_dump(exclude_unset=True, exclude={"bump_after"})
    return NewSend(
        id=uuid7(),
        run_id=attempt.run.id,
        lineage_id=attempt.run.lineage_id,
        external_id=attempt.external_id,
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
    )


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
