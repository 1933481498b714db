"""`send_transaction`: hands a call to its signer's send loop, and later takes the outcome.

Leasing a run withdraws its queued send. So a send seen here has either taken a nonce or been refused, and
one that is gone is simply rendered and queued again.
"""

from datetime import datetime
from typing import Any

from uuid_utils.compat import uuid7

from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.tokens import token_move
from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, Parked, Retryable, Skipped, StepFailed
from rflow_executor.steps import approval
from rflow_executor.steps.calls import field, render_target
from rflow_journal.runs import RunStatus
from rflow_journal.sends import Cancel, Send, SendStatus, is_void
from rflow_project.expressions.values import identity
from rflow_project.models.actions import SendTransaction
from rflow_project.models.base import to_amount, to_height
from rflow_values import exact_json


def _own_send(attempt: Attempt) -> Send | None:
    send = next((send for send in attempt.records.sends if str(send.id) == attempt.state.get("send")), None)
    # One that was stopped for a reorg has not failed: it is made anew, should its log come back.
    return None if send and send.cancel == Cancel.REORG and is_void(send) else send


def is_underway(attempt: Attempt) -> bool:
    return _own_send(attempt) is not None


async def perform(attempt: Attempt, action: SendTransaction) -> Done | Skipped | Parked:
    send = _own_send(attempt)
    if send is None:
        payload = render(attempt, action)
        has_own_approval = not step_keys.is_item(attempt.key) or step_keys.is_undo(attempt.key)
        held = await approval.gate(attempt, payload["call"], [attempt.scope]) if has_own_approval else None
        return held or _queue(attempt, payload | _terms(attempt, action))
    if send.status == SendStatus.CONFIRMED:
        return Done(send.output)
    # Later steps would act as if it had not happened, so `continue` waits until no reorg can revive it.
    awaits_finality = attempt.step.on_failure == "continue" or send.cancel == Cancel.REORG
    if send.status == SendStatus.PENDING or (awaits_finality and not is_void(send)):
        return Parked(RunStatus.WAITING_TX, attempt.state)
    kind = send.error["kind"]
    if kind == ErrorKind.COOLDOWN:
        return Skipped()
    needs_operator = kind == ErrorKind.REORG or send.cancel == Cancel.OPERATOR
    raise StepFailed(
        kind,
        send.error["message"],
        Retryable.NEVER if needs_operator else Retryable.IF_ASKED,
        needs_operator=needs_operator,
    )


def _terms(attempt: Attempt, action: SendTransaction) -> dict[str, Any]:
    gas = action.gas and action.gas.model_dump(exclude_unset=True, exclude={"bump_after"})
    rule = attempt.step.cooldown
    key = None
    if rule and rule.key is None:
        key = exact_json.digest(attempt.key)
    elif rule:
        key = exact_json.digest(
            [step_keys.step_id_of(attempt.key), attempt.step.id, identity(attempt.render(rule.key))]
        )
    return {
        "gas": gas,
        "expires_after": action.expires_after,
        "cooldown": rule and rule.period,
        "cooldown_key": key,
    }


def render(attempt: Attempt, action: SendTransaction) -> dict[str, Any]:
    target = render_target(attempt, action)
    data = target.data if action.data is None else field(attempt, action, "data", to_bytes)
    value = field(attempt, action, "value", to_amount)
    move = token_move(data)
    route = {
        "network": action.network,
        "chain_id": attempt.project.network(action.network).chain_id,
        "signer": action.signer,
        "sender": attempt.effects.keys.get(attempt.project, action.signer).address,
        "to": target.to,
        "value": value,
    }
    return {
        **route,
        "data": data,
        "recipient": move.recipient if move else target.to,
        "amount": move and move.amount,
        "gas_limit": None if action.gas_limit is None else field(attempt, action, "gas_limit", to_height),
        "call": {
            **route,
            "contract": action.contract,
            "function": target.function and target.function.signature,
            "args": target.function and target.function.decode_call(data),
            "data": to_hex(data),
        },
    }


def _queue(attempt: Attempt, payload: dict[str, Any]) -> Parked:
    deadline = None
    if attempt.step.timeout:
        earlier = attempt.state.get("deadline")
        deadline = datetime.fromisoformat(earlier) if earlier else attempt.now + attempt.step.timeout
        if deadline <= attempt.now:
            raise StepFailed(
                ErrorKind.TIMEOUT, "the send took no nonce within its timeout", Retryable.IF_ASKED
            )
    send = {
        **payload,
        "id": uuid7(),
        "run_id": attempt.run.id,
        "lineage_id": attempt.run.lineage_id,
        "external_id": attempt.external_id,
        "step_key": attempt.key,
        "revision": attempt.revision.number,
        "min_block": attempt.min_block(payload["network"]),
    }
    return Parked(
        RunStatus.WAITING_TX,
        {**attempt.state, "send": send["id"], "deadline": deadline},
        deadline,
        new_sends=[send],
    )
