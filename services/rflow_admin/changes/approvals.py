"""`approvals approve`, `reject` and `expire`."""

from dataclasses import dataclass
from uuid import UUID

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import RunResult
from rflow_admin.changes.targets import lock_for_repair
from rflow_admin.views.approvals import find_approval
from rflow_admin.views.runs import find_run
from rflow_engine.sends.calls import describe_call, describe_rejection, describe_total
from rflow_journal import approvals, notify, run_transitions
from rflow_journal.approvals import ApprovalWithCall
from rflow_journal.base import now
from rflow_journal.notify import Topic
from rflow_journal.statuses import ApprovalStatus


@dataclass
class _Decision(Change):
    touches_runs = True

    approval_id: UUID

    async def lock_pending(self, cx: Context, *, even_if_overdue: bool = False) -> ApprovalWithCall:
        request = await find_approval(cx.db, self.approval_id)
        self.account = await lock_for_repair(cx, self, await find_run(cx.db, request.run_id))
        if request.status != ApprovalStatus.PENDING:
            raise wrong_state(f"approval {request.id} is {request.status}, not pending")
        if not even_if_overdue and request.expires_at and request.expires_at <= await now(cx.db):
            raise wrong_state(f"approval {request.id} has expired")
        self._request = request
        return request

    async def decide(self, cx: Context, status: ApprovalStatus) -> RunResult:
        await approvals.decide(cx.db, self.approval_id, status, cx.actor.name, cx.reason)
        await run_transitions.wake(cx.db, [self._request.run_id])
        await notify.send(cx.db, Topic.RUNS)
        return {"status": status, "run_id": self._request.run_id}


class Approve(_Decision):
    action = "approvals.approve"
    role = "approver"

    async def plan(self, cx: Context) -> Plan:
        request = await self.lock_pending(cx)
        if cx.actor.name in request.approvers:
            raise wrong_state(
                f"{cx.actor.name} has approved this already, and it needs {request.required} distinct approvers"
            )
        # The vote of a token that may no longer approve has lapsed.
        self._approvers = [name for name in request.approvers if name in cx.project.config.approvers]
        count = len(self._approvers) + 1
        warnings = ["this will BROADCAST the transaction"] if count >= request.required else []
        warnings += [f"it moves {describe_total(total)}" for total in request.totals]
        warnings += [
            f"it was {describe_rejection(earlier)}"
            for earlier in self.account.entry(request.step_key).rejections
        ]
        return Plan(
            f"approve ({count} of {request.required}): {describe_call(request.call)}",
            warnings,
            {"call": request.call},
        )

    async def apply(self, cx: Context) -> RunResult:
        approvers = [*self._approvers, cx.actor.name]
        await approvals.count_vote(cx.db, self.approval_id, approvers)
        if len(approvers) >= self._request.required:
            return await self.decide(cx, ApprovalStatus.APPROVED)
        return {"status": ApprovalStatus.PENDING, "run_id": self._request.run_id}


class Reject(_Decision):
    action = "approvals.reject"
    role = "approver"

    async def plan(self, cx: Context) -> Plan:
        request = await self.lock_pending(cx)
        return Plan(
            f"reject, and so fail step {request.step_key} of run {request.run_id}: {describe_call(request.call)}"
        )

    async def apply(self, cx: Context) -> RunResult:
        return await self.decide(cx, ApprovalStatus.REJECTED)


class Expire(_Decision):
    action = "approvals.expire"

    async def plan(self, cx: Context) -> Plan:
        request = await self.lock_pending(cx, even_if_overdue=True)
        call = describe_call(request.call)
        if request.on_timeout == "fail":
            return Plan(
                f"expire, and so fail step {request.step_key} of run {request.run_id} without sending: {call}"
            )
        return Plan(f"expire: {call}", ["on_timeout is proceed, so this will BROADCAST the transaction"])

    async def apply(self, cx: Context) -> RunResult:
        if self._request.on_timeout == "proceed":
            cx.actor.require("approver")
        return await self.decide(cx, ApprovalStatus.EXPIRED)
