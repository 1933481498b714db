"""Holds a send until people have said yes to exactly that call."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from rflow_channels.alert import Alert
from rflow_engine import alerts
from rflow_engine.calls import describe_call
from rflow_engine.failures import ErrorKind
from rflow_executor.attempt import Attempt, Parked, StepFailed
from rflow_journal import approvals
from rflow_journal.approvals import ApprovalStatus
from rflow_journal.base import Connection
from rflow_journal.runs import RunStatus
from rflow_project.expressions import templates
from rflow_project.expressions.templates import Scope
from rflow_project.models.steps import Approval
from rflow_values import exact_json


def gate(attempt: Attempt, call: dict[str, Any], scopes: Sequence[Scope]) -> Parked | None:
    """None lets the call through. An approval is needed if `if` holds in any of the scopes."""
    rule, digest = attempt.step.approval, exact_json.digest(call)
    history = [request for request in attempt.holdings.approvals if request.step_key == attempt.key]
    asked = next((request for request in history if str(request.id) == attempt.state.get("approval")), None)
    if asked and asked.status == ApprovalStatus.REJECTED:
        raise StepFailed(
            ErrorKind.REJECTED, f"rejected by {asked.decided_by}: {asked.reason or 'no reason given'}"
        )
    if asked and asked.status == ApprovalStatus.EXPIRED and asked.on_timeout == "fail":
        raise StepFailed(ErrorKind.TIMEOUT, "the approval expired")
    if asked and asked.call_digest == digest and asked.status != ApprovalStatus.WITHDRAWN:
        is_pending = asked.status == ApprovalStatus.PENDING
        return Parked(RunStatus.WAITING_APPROVAL, attempt.state, asked.expires_at) if is_pending else None
    last_no = max(
        (request.seq for request in history if request.status == ApprovalStatus.REJECTED), default=0
    )
    for request in history:
        is_quorate = request.status == ApprovalStatus.APPROVED and request.required >= (
            rule.required if rule else 1
        )
        if is_quorate and request.call_digest == digest and request.seq > last_no:
            return None
    if asked or last_no or (rule and any(templates.holds(rule.if_, scope) for scope in scopes)):
        return _ask(attempt, rule or Approval(), call, digest, needs_explicit_yes=bool(last_no))
    return None


def _ask(
    attempt: Attempt, rule: Approval, call: dict[str, Any], digest: str, *, needs_explicit_yes: bool
) -> Parked:
    run, approval_id = attempt.run, uuid4()
    expires_at = attempt.now + rule.timeout if rule.timeout else None
    message = (
        f"{run.workflow_name}/{attempt.key} needs approval: {describe_call(call)}\n"
        f"rflowctl approvals approve {approval_id} --yes"
    )

    async def write(db: Connection) -> None:
        await approvals.withdraw(db, [run.id])
        await approvals.add(
            db,
            id=approval_id,
            run_id=run.id,
            lineage_id=run.lineage_id,
            step_key=attempt.key,
            call=call,
            call_digest=digest,
            required=rule.required,
            on_timeout="fail" if needs_explicit_yes else rule.on_timeout,
            expires_at=expires_at,
        )
        await alerts.notify(
            db,
            rule.notify,
            Alert("approval", run.workflow_name, "firing", "warning", message, str(approval_id)),
        )

    return Parked(RunStatus.WAITING_APPROVAL, {"approval": approval_id}, expires_at, write=write)
