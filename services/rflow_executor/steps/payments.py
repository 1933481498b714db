"""What `send_transaction`, `sweep` and `sign` share: queueing a payment, and taking what becomes of it.

Leasing a run withdraws its queued send. So a send seen here has either taken a nonce or been refused, and
one that is gone is simply rendered and queued again.
"""

from datetime import datetime, timedelta
from typing import cast

from uuid_utils.compat import uuid7

from rflow_engine.lineages import step_keys
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Parked, Retryable, Skipped, StepFailed
from rflow_executor.steps import approval
from rflow_journal import sends
from rflow_journal.documents import DecodedCall, GasSettings
from rflow_journal.sends import NewSend, Send, SendOptions, is_made_anew, is_void
from rflow_journal.statuses import CancelReason, Carriage, RunStatus, SendStatus
from rflow_project.expressions.values import identity
from rflow_project.models.chain import Gas
from rflow_values import exact_json


def own_send(attempt: Attempt) -> Send | None:
    """The send that this attempt queued, if it has taken a nonce or been refused, and is not to be made anew."""
    send = _queued_last(attempt)
    return None if send and is_made_anew(send) and is_void(send) else send


def _queued_last(attempt: Attempt) -> Send | None:
    made = attempt.records.sends.of(attempt.key)
    return next((send for send in made if str(send.id) == attempt.state.get("send")), None)


async def held_for_approval(attempt: Attempt, call: DecodedCall) -> Parked | None:
    """The items of a for_each are approved together, before any of them gets here."""
    has_own_approval = not step_keys.is_item(attempt.key) or step_keys.is_undo(attempt.key)
    return await approval.gate(attempt, call, [attempt.scope]) if has_own_approval else None


def outcome(attempt: Attempt, send: Send, *, raises_gas: bool = False) -> Skipped | Parked:
    """What a send that has left the queue and not paid means for its step. Raises StepFailed if it failed.

    The stepper itself takes one that has paid, or may have.
    """
    # Later steps would act as if it had not happened, so `continue` waits until no reorg can revive it.
    awaits_finality = attempt.step.on_failure == "continue" or is_made_anew(send)
    if send.status == SendStatus.PENDING or (awaits_finality and not is_void(send)):
        return Parked(RunStatus.WAITING_TX, attempt.state)
    assert send.error is not None
    kind = send.error["kind"]
    if kind == ErrorKind.COOLDOWN:
        return Skipped()
    needs_operator = kind == ErrorKind.REORG or send.cancel == CancelReason.OPERATOR
    # A proposal that the owners have put aside is their decision, which no `retry` overrules.
    is_declined = send.carriage == Carriage.PROPOSAL and send.nonce is not None and not send.cancel
    retryable = Retryable.IF_ASKED
    if needs_operator or is_declined or send.status == SendStatus.CONFIRMED:
        retryable = Retryable.NEVER
    elif "out_of_gas_at" in send.error and raises_gas:
        retryable = Retryable.BY_DEFAULT
    raise StepFailed(kind, send.error["message"], retryable, needs_operator=needs_operator)


def new_send(attempt: Attempt, call: DecodedCall, data: bytes, options: SendOptions) -> NewSend:
    mined_before = sum(send.status == SendStatus.CONFIRMED for send in attempt.records.sends.of(attempt.key))
    return sends.new_send(
        call,
        data,
        id=uuid7(),
        run_id=attempt.run.id,
        lineage_id=attempt.run.lineage_id,
        external_id=step_keys.resend_id(
            step_keys.external_id(attempt.run.lineage_id, attempt.key), mined_before
        ),
        step_key=attempt.key,
        revision=attempt.revision.number,
        options=options | SendOptions(steps_revision=attempt.run.revision, defined_as=attempt.run.defined_as),
    )


def transaction_options(
    attempt: Attempt, network: str, gas: Gas | None, expires_after: timedelta | None
) -> SendOptions:
    """What the step and its lineage mean for a transaction."""
    errors = [each.error for each in attempt.records.sends.of(attempt.key) if each.error]
    return SendOptions(
        gas=cast(GasSettings | None, gas and gas.model_dump(exclude_unset=True, exclude={"bump_after"})),
        expires_after=expires_after,
        cooldown=attempt.step.cooldown.period if attempt.step.cooldown else None,
        cooldown_key=_cooldown_key(attempt),
        min_block=attempt.min_block(network),
        min_gas=max((error["out_of_gas_at"] for error in errors if "out_of_gas_at" in error), default=None),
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


def queue(attempt: Attempt, send: NewSend) -> Parked:
    deadline = None
    if attempt.step.timeout:
        # One that is made anew has had its nonce in time, and has since waited for a block to be final.
        earlier = None if _queued_last(attempt) else attempt.state.get("deadline")
        if attempt.records.is_recovering or attempt.key in attempt.records.held_keys:
            earlier = None  # a time-out would say that it has not paid
        deadline = datetime.fromisoformat(earlier) if earlier else attempt.now + attempt.step.timeout
        if deadline <= attempt.now:
            raise StepFailed(
                ErrorKind.TIMEOUT, "the send took no nonce within its timeout", Retryable.IF_ASKED
            )
    state = {**attempt.state, "send": send.id, "deadline": deadline}
    return Parked(RunStatus.WAITING_TX, state, deadline, new_sends=[send])
