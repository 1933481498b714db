"""The wrapper of every change: one SERIALIZABLE transaction that plans under lock, applies and audits."""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict

from rflow_admin.calls import Caller
from rflow_admin.changes.base import Change, ChangeReply, ChangeRequest, Context, PlanView, release_nobody
from rflow_admin.problems import ApiError, Code
from rflow_admin.queues import Queue
from rflow_admin.views.names import Names
from rflow_admin.views.payments import describe_calls
from rflow_engine.runs import following_up
from rflow_engine.workflows import definitions, upgrading
from rflow_journal import audit, locks
from rflow_journal.base import Connection
from rflow_journal.database import Database, DatabaseUnavailable
from rflow_journal.locks import Gate
from rflow_journal.statuses import AuditKind
from rflow_runtime.secrets import redact
from rflow_values import exact_json

# How often a change may be overtaken before others are held off for it. The stop and triggers never ask for that.
_OVERTAKEN_AT_MOST = {Queue.OTHER: 2, Queue.BULK_APPLY: 1}


class _UpgradeUnderWay(Exception):
    """The change must start again under the widest locks: the first release does not rewrite a run that it locks."""


async def submit(caller: Caller, change: Change, request: ChangeRequest | None) -> ChangeReply:
    caller.actor.require(change.role)
    request = request or ChangeRequest()
    queue = Queue.BULK_PLAN if change.queue is Queue.BULK_APPLY and not request.confirm else change.queue
    submission = _Submission(caller, change, request)
    reply = await caller.queues.run(queue, submission.attempt)
    with suppress(DatabaseUnavailable):  # the change is made, and an executor will do these
        await following_up.catch_up(caller.database, submission.left_for_later)
    return reply


class _Submission:
    def __init__(self, caller: Caller, change: Change, request: ChangeRequest) -> None:
        self.left_for_later: set[str] = set()
        self._caller = caller
        self._change = change
        self._request = request
        self._locks_everything = False
        self._holds_gates = False

    async def attempt(self, pool: Database, overtaken: int) -> ChangeReply:
        await self._change.look_ahead(self._caller.database)
        most = _OVERTAKEN_AT_MOST.get(self._change.queue)
        self._holds_gates = self._request.confirm and most is not None and overtaken >= most
        try:
            if self._holds_gates and not self._locks_everything:
                return await self._with_right_of_way(pool)
            return await pool.try_once(self._carry_out, release_nobody)
        except _UpgradeUnderWay:
            self._locks_everything = True
            return await pool.try_once(self._carry_out, release_nobody)

    async def _with_right_of_way(self, pool: Database) -> ChangeReply:
        """The reply of an attempt that nobody can overtake.

        The gates must be closed before its snapshot is taken, so a second connection holds them. Services wait until
        it has locked its runs, and other changes until it ends.
        """
        replies = []

        async def hold_gates(guard: Connection) -> None:
            await locks.bound_waits(guard)
            await locks.close_gate(guard, Gate.CHANGES)
            reopen = (
                await locks.close_gate_briefly(guard, Gate.RUNS)
                if self._change.touches_runs
                else release_nobody
            )
            replies.append(await pool.try_once(self._carry_out, reopen))

        try:
            await self._caller.database.try_once(hold_gates)
        except DatabaseUnavailable:
            if not replies:
                raise
        return replies[0]

    async def _carry_out(
        self, db: Connection, note_runs_locked: Callable[[], Awaitable[None]]
    ) -> ChangeReply:
        change = self._change
        request = self._request
        if request.confirm:
            await self._lock(db)
        older = await upgrading.older_services(db) if change.touches_runs else []
        if older and request.confirm and not self._locks_everything:
            raise _UpgradeUnderWay
        cx = Context(
            db,
            await definitions.load(db),
            self._caller.actor,
            redact(request.reason),
            request.confirm,
            older,
            note_runs_locked,
        )
        reply = await self._plan_and_apply(cx)
        self.left_for_later = locks.left_for_later(db) or set()
        return reply

    async def _lock(self, db: Connection) -> None:
        if self._locks_everything:
            await locks.lock_everything(db, with_runs=True)
            return
        await locks.lock_revision(db)
        if self._change.queue is not Queue.STOP and not self._holds_gates:
            await locks.pass_gate(db, Gate.CHANGES)

    async def _plan_and_apply(self, cx: Context) -> ChangeReply:
        change = self._change
        request = self._request
        plan = await change.plan(cx)
        args = redact(asdict(change))
        essence = [plan.summary, plan.warnings, plan.details] if plan.essence is None else plan.essence
        fingerprint = exact_json.digest([change.action, args, essence])
        plan_id = f"{secrets.token_hex(8)}-{fingerprint}"
        target = str(next(iter(args.values())) or "*")
        details = audit.Details(
            args=args, reason=cx.reason, workflow_name=change.workflow_name, summary=plan.summary
        )

        result = None
        if request.confirm:
            if request.plan_id and not request.plan_id.endswith(f"-{fingerprint}"):
                raise ApiError(
                    Code.PLAN_STALE, f"the consequences have changed since that plan. Now: {plan.summary}"
                )
            plan_id = request.plan_id or plan_id
            details["plan_id"] = plan_id
            result = dict(await change.apply(cx))
            if not await audit.record_change(
                cx.db,
                change.runs_concerned(result),
                actor=cx.actor.name,
                action=change.action,
                target=target,
                **details,
            ):
                raise ApiError(Code.PLAN_STALE, "that plan has been applied already")
        elif cx.project.config.audit_reads:
            await audit.record(
                cx.db, AuditKind.READ, actor=cx.actor.name, action=change.action, target=target, **details
            )
        amounts = [] if request.confirm else await _amounts(cx, change)
        view = PlanView(
            id=plan_id,
            summary=plan.summary,
            warnings=plan.warnings,
            details=dict(plan.details),
            amounts=amounts,
        )
        return ChangeReply(applied=request.confirm, plan=view, result=result)


async def _amounts(cx: Context, change: Change) -> list[str]:
    lines = []
    if concerned := {label: calls for label, calls in (await change.calls_concerned(cx)).items() if calls}:
        names = await Names.load(cx.db, cx.project)
        names.learn_decimals(change.known_totals)
        for label, calls in concerned.items():
            lines += await describe_calls(cx.db, names, label, calls)
    return lines + await change.describe_backlog(cx)
