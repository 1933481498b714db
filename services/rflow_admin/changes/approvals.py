"""`approvals approve`, `reject` and `expire`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from rflow_admin import voting
from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import RunResult
from rflow_admin.changes.targets import lock_for_repair
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.approvals import find_approval, standing_of
from rflow_admin.views.runs import find_run
from rflow_engine.sends.calls import (
    calls_in,
    describe_call,
    describe_effect,
    describe_rejection,
    totals_to_show,
)
from rflow_journal import approvals, notify, run_transitions
from rflow_journal.approvals import ApprovalOfWorkflow
from rflow_journal.base import now
from rflow_journal.documents import DecodedCall
from rflow_journal.notify import Topic
from rflow_journal.statuses import ApprovalStatus


@dataclass
class _Decision(Change):
    touches_runs = True

    approval_id: UUID

    async def lock_pending(self, cx: Context, *, even_if_overdue: bool = False) -> ApprovalOfWorkflow:
        request = await find_approval(cx.db, self.approval_id)
        self.account = await lock_for_repair(cx, self, await find_run(cx.db, request.run_id))
        if request.status != ApprovalStatus.PENDING:
            raise wrong_state(
                f"approval {request.id} is {request.status}, not pending: it {standing_of(request)}"
            )
        if not even_if_overdue and request.expires_at and request.expires_at <= await now(cx.db):
            raise wrong_state(
                f"approval {request.id} has expired: it {standing_of(replace(request, status=ApprovalStatus.EXPIRED))}"
            )
        self._request = await voting.without_lapsed_votes(cx.db, cx.project, request)
        return self._request

    async def refuse_starter(self, cx: Context) -> None:
        if why := await voting.why_excluded(cx.db, cx.project, self._request, cx.actor):
            raise ApiError(Code.FORBIDDEN, why)

    async def course_once_cleared(self, cx: Context) -> str:
        """What happens to the call once nothing is left to approve."""
        call = calls_in(self._request.call)[0]
        safe = cx.project.safes.get(call["signer"])
        if "signs" in call:
            course = "SIGN"
        elif safe and safe.proposer:
            course = "PROPOSE it to the Safe's owners"
        else:
            course = "BROADCAST the transaction"
        if holds := await voting.what_holds(cx.db, cx.project, self._request):
            return f"nothing goes out while {' and '.join(holds)}. After that, this will {course}"
        return f"this will {course}"

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        self.known_totals += self._request.totals
        return {"it is for": calls_in(self._request.call)}

    async def note_voter(self, cx: Context, approvers: list[str]) -> None:
        """Stores the votes. A person's badges go with theirs, so that it lapses if they lose the role."""
        own = {} if cx.actor.badges is None else {cx.actor.name: list(cx.actor.badges)}
        await approvals.count_vote(cx.db, self.approval_id, approvers, (self._request.badges or {}) | own)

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
        await self.refuse_starter(cx)
        count = len(request.approvers) + 1
        course = await self.course_once_cleared(cx)
        if count < request.required:
            course = f"it goes ahead once {request.required} have approved, which is now if others just have"
        totals = totals_to_show(request.totals, calls_in(request.call))
        warnings = [course, *(f"it {describe_effect(total)}" for total in totals)]
        warnings += [
            f"it was {describe_rejection(earlier)}"
            for earlier in self.account.entry(request.step_key).rejections
        ]
        return Plan(
            f"approve ({count} of {request.required}): {describe_call(request.call)}",
            warnings,
            {"call": request.call},
            essence=request.call_digest,  # a yes is to the call, whoever else has voted
        )

    async def apply(self, cx: Context) -> RunResult:
        approvers = [*self._request.approvers, cx.actor.name]
        await self.note_voter(cx, approvers)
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
        await self.refuse_starter(cx)
        return Plan(f"expire: {call}", [f"on_timeout is proceed, so {await self.course_once_cleared(cx)}"])

    async def apply(self, cx: Context) -> RunResult:
        if self._request.on_timeout == "proceed":
            cx.actor.require("approver")
            await self.note_voter(cx, self._request.approvers)
        return await self.decide(cx, ApprovalStatus.EXPIRED)
