"""`send_transaction`: hands a call to its signer's send loop, and later takes the outcome.

Leasing a run withdraws its queued send. So a send seen here has either taken a nonce or been refused, and
one that is gone is simply rendered and queued again.
"""

from datetime import datetime
from typing import Any
from uuid import uuid4

from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.tokens import token_move
from rflow_engine.failures import ErrorKind
from rflow_executor.attempt import Again, Attempt, Done, Parked, StepFailed
from rflow_executor.steps import approval
from rflow_executor.steps.calls import field, render_target
from rflow_journal.runs import RunStatus
from rflow_journal.sends import Send, SendStatus, is_void
from rflow_project.models.actions import SendTransaction
from rflow_project.models.base import to_amount, to_height


def _own_send(attempt: Attempt) -> Send | None:
    return next((send for send in attempt.holdings.sends if str(send.id) == attempt.state.get("send")), None)


def is_underway(attempt: Attempt) -> bool:
    return _own_send(attempt) is not None


async def perform(attempt: Attempt, action: SendTransaction) -> Done | Parked:
    send = _own_send(attempt)
    if send is None:
        payload = _render(attempt, action)
        return approval.gate(attempt, payload["call"]) or _queue(attempt, payload)
    if send.status == SendStatus.CONFIRMED:
        return Done(send.output)
    # Later steps would act as if it had not happened, so `continue` waits until no reorg can revive it.
    if send.status == SendStatus.PENDING or (attempt.step.on_failure == "continue" and not is_void(send)):
        return Parked(RunStatus.WAITING_TX, attempt.state)
    raise StepFailed(send.error["kind"], send.error["message"], Again.IF_ASKED)


def _render(attempt: Attempt, action: SendTransaction) -> dict[str, Any]:
    target = render_target(attempt, action)
    data = target.data if action.data is None else field(attempt, action, "data", to_bytes)
    value = field(attempt, action, "value", to_amount)
    move = token_move(data)
    route = {
        "network": action.network,
        "chain_id": attempt.project.network(action.network).chain_id,
        "signer": action.signer,
        "sender": attempt.world.keys.get(attempt.project, action.signer).address,
        "to": target.to,
        "value": value,
    }
    return {
        **route,
        "data": data,
        "recipient": move.recipient if move else target.to,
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
            raise StepFailed(ErrorKind.TIMEOUT, "the send took no nonce within its timeout", Again.IF_ASKED)
    send = {
        **payload,
        "id": uuid4(),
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
