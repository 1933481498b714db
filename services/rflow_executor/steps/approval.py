"""Holds a send until people have said yes to exactly that call."""

from collections.abc import Sequence
from uuid import uuid4

from rflow_channels.alert import Alert
from rflow_engine.runs.failures import ErrorKind
from rflow_engine.sends.calls import calls_in, describe_call, describe_effect, describe_rejection, totals_of
from rflow_executor.runner.attempt import Attempt, Parked, StepFailed
from rflow_journal.approvals import ApprovalRequest, NewApproval
from rflow_journal.documents import CallBatch, DecodedCall
from rflow_journal.statuses import ApprovalStatus, RunStatus
from rflow_project.expressions import templates
from rflow_project.expressions.templates import Scope
from rflow_project.models.steps import Approval
from rflow_values import exact_json


async def gate(
    attempt: Attempt,
    call: DecodedCall | CallBatch,
    scopes: Sequence[Scope],
    item_keys: list[str] | None = None,
) -> Parked | None:
    """The parking that waits for an approval, or None if the call may go.

    One is needed if `if` holds in any of the scopes. Raises StepFailed once it is rejected or has expired.
    """
    rule = attempt.step.approval
    history = [request for request in attempt.records.approvals if request.step_key == attempt.key]
    if rule is None and not history:
        return None
    digest = exact_json.digest(call)
    asked = next((request for request in history if str(request.id) == attempt.state.get("approval")), None)
    if asked and asked.status == ApprovalStatus.REJECTED:
        raise StepFailed(ErrorKind.REJECTED, f"rejected by {asked.decided_by}: {asked.reason_text}")
    if asked and asked.status == ApprovalStatus.EXPIRED and asked.on_timeout == "fail":
        raise StepFailed(ErrorKind.TIMEOUT, "the approval expired")
    if asked and asked.call_digest == digest and _still_counts(asked, attempt):
        is_pending = asked.status == ApprovalStatus.PENDING
        return Parked(RunStatus.WAITING_APPROVAL, attempt.state, asked.expires_at) if is_pending else None
    rejections = [request for request in history if request.status == ApprovalStatus.REJECTED]
    last_rejection = rejections[-1].seq if rejections else 0
    required = rule.required if rule else 1
    for request in history:
        has_quorum = request.status == ApprovalStatus.APPROVED and request.required >= required
        is_current = request.call_digest == digest and request.seq > last_rejection
        if has_quorum and is_current and _still_counts(request, attempt):
            return None
    if asked or last_rejection or (rule and any(templates.holds(rule.if_, scope) for scope in scopes)):
        return await _ask(attempt, rule or Approval(), call, digest, rejections, item_keys)
    return None


async def _ask(
    attempt: Attempt,
    rule: Approval,
    call: DecodedCall | CallBatch,
    digest: str,
    rejections: Sequence[ApprovalRequest],
    item_keys: list[str] | None,
) -> Parked:
    """The parking that makes a new request."""
    run = attempt.run
    approval_id = uuid4()
    expires_at = attempt.now + rule.timeout if rule.timeout else None
    totals = await attempt.effects.lookups.with_decimals(attempt.project, totals_of(calls_in(call)))
    lines = [
        f"{run.workflow_name}/{attempt.key} needs approval: {describe_call(call)}",
        *(f"It {describe_effect(total)}" for total in totals),
        *(f"It was {describe_rejection(request)}" for request in rejections),
    ]
    if url := attempt.project.config.console_url:
        lines.append(f"{url.rstrip('/')}/#/approvals/{approval_id}")
    lines.append(f"rflowctl approvals approve {approval_id} --yes")
    request = NewApproval(
        id=approval_id,
        run_id=run.id,
        lineage_id=run.lineage_id,
        step_key=attempt.key,
        call=call,
        call_digest=digest,
        totals=totals,
        required=rule.required,
        on_timeout="fail" if rejections else rule.on_timeout,
        expires_at=expires_at,
        item_keys=item_keys,
    )
    alert = Alert("approval", run.workflow_name, "firing", "warning", "\n".join(lines), str(approval_id))
    return Parked(
        RunStatus.WAITING_APPROVAL,
        {"approval": approval_id},
        expires_at,
        new_approval=request,
        notice=(rule.notify, alert),
    )


def _still_counts(request: ApprovalRequest, attempt: Attempt) -> bool:
    """Whether the request still counts. An approval lapses if it needs somebody who may no longer approve."""
    rule = attempt.step.approval
    excluded = attempt.records.starters if rule and rule.exclude_starter else ()
    config = attempt.project.config
    if request.status == ApprovalStatus.APPROVED:
        standing = config.standing_votes(request.approvers, request.badges, excluded)
        return len(standing) >= min(request.required, len(request.approvers))
    if request.status == ApprovalStatus.EXPIRED and request.decided_by:  # `approvals expire` let it through
        return bool(config.standing_votes([request.decided_by], request.badges, excluded))
    return request.status != ApprovalStatus.WITHDRAWN
