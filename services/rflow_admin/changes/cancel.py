"""`runs cancel` and `runs dismiss`, for one run or many."""

from collections.abc import Mapping, Sequence

from rflow_admin.changes import amounts
from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.bulk import BulkChange
from rflow_admin.changes.results import RunResult
from rflow_admin.changes.targets import RunChange, ended_by_operator
from rflow_engine import restoring
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import State
from rflow_engine.runs import settling
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends.proposals import OWNERS_CAN_EXECUTE
from rflow_journal import found, notify, send_transitions
from rflow_journal.documents import DecodedCall
from rflow_journal.notify import Topic
from rflow_journal.runs import Run
from rflow_journal.sends import HELD
from rflow_journal.statuses import UNFINISHED, CancelReason, RunStatus

_NO_UNDO = "no compensation runs, and no watcher hears of it"
_MAY_HAVE_PAID = (
    "a run MAY HAVE PAID before the restore, though its result will say no. See `signers recover`"
)


class CancelRun(RunChange):
    action = "runs.cancel"
    takes_proposals = True

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        if run.status not in UNFINISHED:
            raise wrong_state(f"run {run.id} is already {run.status}")
        paid = [
            entry.key
            for entry in self.account.live_sends
            if entry.state not in (State.NO_EFFECT, State.IN_FLIGHT)
        ]
        warnings = [f"already sent: {', '.join(paid[:20])}; {_NO_UNDO}"] if paid else []
        self._proposed = [entry.send for entry in self.account.in_state(State.IN_FLIGHT) if entry.send]
        proposed = [send.step_key for send in self._proposed]
        if proposed:
            warnings.append(
                f"this proposes a rejection for {', '.join(proposed[:20])}. "
                f"Until that is executed, {OWNERS_CAN_EXECUTE} the payment"
            )
        if any(send.batch for send in self._proposed):
            warnings.append(
                "any payments of other runs in the same proposal are proposed again after the rejection"
            )
        is_held = any((send.waiting_for or "").startswith(HELD) for send in self.account.history.sends)
        if is_held or await restoring.is_under_way(cx.db):
            warnings.append(_MAY_HAVE_PAID)
        if is_undoing := run.status == RunStatus.ROLLING_BACK:
            warnings.append("this stops its rollback halfway. `runs rollback` goes on from there")
        return Plan(
            f"cancel run {run.id} of {run.workflow_name}, which is {run.status}",
            warnings,
            essence=[paid, is_undoing, *proposed],
        )

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        unpaid = await amounts.unpaid_in(cx, self, self.account)
        return {"this calls off": unpaid, amounts.STAYS: amounts.made_in(self.account)}

    async def apply(self, cx: Context) -> RunResult:
        if self._proposed:
            await send_transitions.cancel(cx.db, {send.id: CancelReason.OPERATOR for send in self._proposed})
            await notify.send(cx.db, Topic.SENDS)
        await settling.settle(cx.db, [ended_by_operator(cx, self.run, RunStatus.CANCELLED)])
        return {"run_id": self.run_id, "status": RunStatus.CANCELLED}


class CancelRuns(BulkChange[Run]):
    action = "runs.cancel"
    statuses = tuple(sorted(UNFINISHED))

    def admit(self, cx: Context, account: LineageAccount) -> Run:
        if account.newest.status == RunStatus.ROLLING_BACK and self.status is None:
            raise wrong_state("it is rolling back. Name that status to stop it.")
        return account.newest

    async def plan(self, cx: Context) -> Plan:
        plan = await self.sort_runs(cx, "cancel")
        plan.warnings.append(_NO_UNDO)
        if await restoring.is_under_way(cx.db) or await found.has_open_calls(cx.db):
            plan.warnings.append(_MAY_HAVE_PAID)
        return plan

    async def apply_to(self, cx: Context, taken: Sequence[Run]) -> None:
        await settling.settle(cx.db, [ended_by_operator(cx, run, RunStatus.CANCELLED) for run in taken])


class DismissRun(RunChange):
    action = "runs.dismiss"

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx, RunStatus.DEAD_LETTER)
        return Plan(
            f"mark the dead letter {run.id} of {run.workflow_name} as failed, so that doctor leaves it out"
        )

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        unpaid = await amounts.unpaid_in(cx, self, self.account)
        return {"this stays unpaid": unpaid, amounts.STAYS: amounts.made_in(self.account)}

    async def apply(self, cx: Context) -> RunResult:
        await settling.settle(cx.db, [dismissal(cx, self.run)])
        return {"run_id": self.run_id, "status": RunStatus.FAILED}


class DismissRuns(BulkChange[Run]):
    action = "runs.dismiss"
    statuses = (RunStatus.DEAD_LETTER,)

    def admit(self, cx: Context, account: LineageAccount) -> Run:
        if account.unknown_sends:
            raise wrong_state("nothing shows whether it paid, so it must be dismissed by itself")
        return account.newest

    async def plan(self, cx: Context) -> Plan:
        return await self.sort_runs(cx, "dismiss")

    async def apply_to(self, cx: Context, taken: Sequence[Run]) -> None:
        await settling.settle(cx.db, [dismissal(cx, run) for run in taken])


def dismissal(cx: Context, run: Run) -> Ending:
    """The ending of a dead letter that needs no more attention. It keeps what the error was."""
    before = run.error
    assert before is not None
    message = f"{cx.reason or 'dismissed'} (it was {before['kind']}: {before['message']})"
    return Ending(run, RunStatus.FAILED, error_record(ErrorKind.OPERATOR, message, before["step_id"]))
