"""`runs rollback`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rflow_admin.changes import amounts, outcomes
from rflow_admin.changes.base import Context, Plan, wrong_state
from rflow_admin.changes.results import RollbackResult
from rflow_admin.changes.targets import RunChange, expect_repairable
from rflow_admin.problems import ApiError, Code
from rflow_engine.lineages import resuming, rolling_back
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import State
from rflow_engine.lineages.rollback_plan import RollbackPlan, plan_rollback
from rflow_journal import lineage_notes
from rflow_journal.base import now
from rflow_journal.documents import DecodedCall
from rflow_journal.rollbacks import RollbackRequest
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_runtime.secrets import redact
from rflow_values.durations import duration_text


@dataclass
class RollBack(RunChange):
    action = "runs.rollback"

    metadata: Any
    allow_partial: bool
    paid: Sequence[str] = ()
    unpaid: Sequence[str] = ()

    async def plan(self, cx: Context) -> Plan:
        run = await self.lock_run(cx)
        expect_repairable(run, self.account, even_if_orphaned=bool(self.account.flags))
        if run.status == RunStatus.ROLLED_BACK:
            raise wrong_state(f"run {run.id} is already rolled back")
        account = outcomes.with_word(cx, self.account, self.paid, self.unpaid)
        self.account = account
        outcomes.refuse_during_upgrade(cx, account)
        for entry in account.unknown_sends:
            if entry.is_undo:
                raise wrong_state(
                    f"nothing shows whether {entry.key} paid. Say so with --paid KEY or --unpaid KEY."
                )
        earlier = [asked for asked in account.rollbacks if asked.run_id == run.id]
        if not earlier:
            await check_window(cx, account)
        plan = plan_rollback(account)
        self._plan = plan
        self._is_partial = self.allow_partial or any(asked.allow_partial for asked in earlier)
        if plan.irreversible and not self._is_partial:
            raise ApiError(
                Code.IRREVERSIBLE_STEP, f"{plan.obstacles}. With allow_partial the rest is undone."
            )

        keys = [undo.key for undo in plan.left]
        listed = ", ".join(keys[:20]) + (f" and {len(keys) - 20} more" if len(keys) > 20 else "")
        return Plan(
            f"roll back run {run.id} of {run.workflow_name}: compensate {listed or 'nothing'}",
            outcomes.describe_word(self.paid, self.unpaid) + _warnings(account, plan),
            {"compensate": keys, "irreversible": list(plan.irreversible)},
        )

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        return {
            "this compensates": amounts.made_in(self.account, (undo.key for undo in self._plan.left)),
            "this STAYS PAID": amounts.made_in(self.account, self._plan.irreversible),
        }

    async def apply(self, cx: Context) -> RollbackResult:
        await outcomes.store_word(cx, self.account, [*self.paid, *self.unpaid])
        await lineage_notes.clear_notices(cx.db, [self.run.lineage_id])
        # A compensation that is on the record may have been undone by a reorg, and is then made again.
        if self.account.lost_sends:
            self.run = await resuming.rewrite(cx.db, self.run, self.account.standing_record)
        request = RollbackRequest(
            RollbackCause.OPERATOR, cx.reason, cx.actor.name, redact(self.metadata), self._is_partial
        )
        await rolling_back.begin(cx.db, self.run, request)
        return {"status": RunStatus.ROLLING_BACK, "checkpoint_restored": False, "reversed_at": None}


def _warnings(account: LineageAccount, plan: RollbackPlan) -> list[str]:
    warnings = [f"this CANNOT be undone: {plan.obstacles}"] if plan.irreversible else []
    if any(task.is_send for undo in plan.left for task in undo.step.compensate or ()):
        is_barred = account.lost_its_cause_at and account.rollbacks and not account.rolls_back_for_reorg
        warnings.append(
            "what this rollback began for has left the chain, so its sends will be refused. `runs close` ends it"
            if is_barred
            else "the compensations will SEND transactions"
        )
    notes = {
        "these calls have no compensate, and stay as they are": plan.uncompensated,
        "it first waits until these sends are final, and compensates any that then has paid": [
            entry.key for entry in account.in_state(State.NO_EFFECT) if not entry.is_undo
        ],
    }
    warnings += [f"{note}: {', '.join(keys[:20])}" for note, keys in notes.items() if keys]
    return warnings + [f"it is flagged: {why}" for why in account.flags]


async def check_window(cx: Context, account: LineageAccount) -> None:
    run = account.newest
    workflow = cx.project.workflows.get(run.workflow_name) or account.workflow
    window = workflow.rollback_window
    if window == "never":
        raise ApiError(Code.ROLLBACK_WINDOW_EXPIRED, f"the rollback_window of {run.workflow_name} is never")
    if window != "unlimited" and account.window_start + window < await now(cx.db):
        detail = f"run {run.id} is past its rollback_window: its lineage settled more than {duration_text(window)} ago"
        raise ApiError(Code.ROLLBACK_WINDOW_EXPIRED, detail)
