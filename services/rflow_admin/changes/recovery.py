"""`signers recover`. It matches what an executor has just found on the chain with the payments that wait."""

from dataclasses import dataclass
from typing import Any

from rflow_admin.changes.base import Change, Context, Plan, as_refusals, wrong_state
from rflow_admin.changes.results import RecoverResult
from rflow_admin.problems import ApiError, Code
from rflow_chain.hexes import to_hex
from rflow_chain.tokens import token_move
from rflow_engine.recovery import adopting, leftovers, planning
from rflow_engine.recovery.planning import RecoveryPlan, Words
from rflow_engine.recovery.scope import signers_with
from rflow_engine.restoring import is_for_restore, is_from_before
from rflow_engine.sends import freezes
from rflow_engine.sends.calls import describe_call
from rflow_engine.workflows import upgrading
from rflow_journal import (
    account_sends,
    accounts,
    found,
    jobs,
    notify,
    run_transitions,
    runs,
    send_transitions,
)
from rflow_journal.found import FoundCall
from rflow_journal.job_documents import RecoveryRequest, RecoveryScan
from rflow_journal.ledger import NATIVE
from rflow_journal.notify import Topic
from rflow_journal.send_transitions import Deferral
from rflow_journal.sends import SendOfWorkflow
from rflow_journal.statuses import JobKind
from rflow_runtime.secrets import redact_text

_MOST_LISTED = 1000


@dataclass
class Recover(Change):
    action = "signers.recover"
    touches_runs = True

    name: str
    paid: list[str]
    unpaid: list[str]
    forget: list[str]
    cancel_pending: bool

    def after(self, scan: RecoveryScan) -> "Recover":
        self._scan = scan
        return self

    async def plan(self, cx: Context) -> Plan:
        if cx.older_services:
            raise wrong_state(upgrading.refusal(cx.older_services, "a payment that is held"))
        if self._scan["revision"] != cx.revision.number:
            raise ApiError(Code.PLAN_STALE, "the project was applied while the chain was read. Try again")
        scanned = self._scan["accounts"]
        for account in scanned if cx.will_apply else ():
            await accounts.lock(cx.db, account["chain_id"], account["address"])
        with as_refusals():
            plan = await planning.plan(
                cx.db, cx.project, self._scan, Words(self.paid, self.unpaid, self.forget)
            )
        self._plan = plan
        self._lineages = {send.lineage_id for send, _ in plan.matches}
        self._run_ids = await runs.lock_lineages(cx.db, self._lineages) if cx.will_apply else []
        await cx.note_runs_locked()

        self._pending = sum(account["pending"] for account in scanned)
        problems = [
            f"{each['signer']} on {each['network']}: {each['problem']}" for each in scanned if each["problem"]
        ]
        self._is_whole = not (self._pending or problems)
        self._lifted, staying = await self._freezes(cx)
        self._stays_frozen = not self._is_whole and bool(self._lifted)
        then = f"unfreeze {', '.join(self._lifted)}" if self._lifted else "leave nothing to unfreeze"
        summary = (
            f"adopt {len(plan.matches)} payment(s) of {self.name} that were made already, hold {len(plan.held)}, and "
            + (f"{then}: {len(plan.to_send)} will be sent" if self._is_whole else "unfreeze nothing yet")
        )
        warnings = [
            *problems,
            *self._warnings(plan),
            *(f"{name} stays frozen: {why}" for name, why in staying.items()),
        ]
        reasons = await accounts.freezes(cx.db)
        warnings += [
            f"this lifts the freeze of {name} {reasons[name]}"
            for name in self._lifted
            if name in reasons and not is_for_restore(reasons[name])
        ]
        details = {
            "matched": [_payment(send) | _place(call) for send, call in plan.matches[:_MOST_LISTED]],
            "without_run": [_place(call) | _content(call) for call in plan.without_run[:_MOST_LISTED]],
            "held": [_payment(send) | {"why": why} for send, why in plan.held[:_MOST_LISTED]],
            "will_send": [_payment(send) for send in plan.to_send[:_MOST_LISTED]],
            "forgotten": [_place(call) | _content(call) for call in plan.forgotten[:_MOST_LISTED]],
            "pending": self._pending,
        }
        # New triggers go on arriving, and must not make the plan stale.
        matched = [(str(send.lineage_id), send.step_key, call.seq) for send, call in plan.matches]
        essence = [
            matched,
            [call.seq for call in (*plan.without_run, *plan.forgotten)],
            self._is_whole,
            self._lifted,
            [str(send.lineage_id) + send.step_key for send in plan.released],
        ]
        return Plan(summary, warnings, details, essence)

    async def _freezes(self, cx: Context) -> tuple[list[str], dict[str, str]]:
        """The signers to unfreeze, and the reason of each that stays frozen, since that may be a leaked key."""
        reasons = await accounts.freezes(cx.db)
        with_pool = await accounts.pools_of_freezes(cx.db)
        self._published = await accounts.signer_addresses(cx.db)
        with_unknown_nonce = {
            each.derived_by or each.address for each in await accounts.list_all(cx.db) if each.frozen
        }
        lifted = []
        staying = {}
        for name in signers_with(cx.project, self.name):
            why = reasons.get(name)
            is_its = self.name in (name, with_pool.get(name))
            if why and not is_for_restore(why) and (is_from_before(why) or not is_its):
                staying[name] = why
            elif (
                why or (cx.project.derived_sets.get(name) or self._published.get(name)) in with_unknown_nonce
            ):
                lifted.append(name)
        return lifted, staying

    def _warnings(self, plan: RecoveryPlan) -> list[str]:
        course = (
            "Each is raced with a no-op"
            if self.cancel_pending
            else "Wait, or race them with --cancel-pending"
        )
        warnings = {
            f"{self._pending} unknown transaction(s) are not confirmed yet. {course}": self._pending,
            f"{len(plan.without_run)} call(s) on the chain have no run. An equal payment is held": plan.without_run,
            f"{len(plan.held)} payment(s) may have been made. Decide each with --paid RUN or --unpaid RUN": plan.held,
            f"{len(plan.released)} payment(s) are sent on your word. If one was made, it is PAID AGAIN": plan.released,
            f"{len(plan.forgotten)} call(s) are forgotten. If a run comes for one, it is PAID AGAIN": plan.forgotten,
        }
        return [warning for warning, applies in warnings.items() if applies]

    async def apply(self, cx: Context) -> RecoverResult:
        db = cx.db
        plan = self._plan
        scanned = self._scan["accounts"]
        await found.forget(db, plan.forgotten)
        await found.release(db, {(send.lineage_id, send.step_key) for send in plan.released})
        await adopting.adopt(db, cx.project, plan.matches, redact_text)
        await leftovers.book(db, cx.project, await found.unbooked(db, {each["address"] for each in scanned}))
        await run_transitions.wake(db, self._run_ids)
        await send_transitions.defer(db, {send.id: Deferral(why, send.created_at) for send, why in plan.held})
        await send_transitions.look_again(db, [send.id for send in plan.to_send if send.retry_at])
        if self._is_whole:
            for name in self._lifted:
                await freezes.unfreeze(db, cx.project, name, self._published.get(name))
            for each in scanned:
                place = (each["chain_id"], each["address"])
                nonce = max(each["next_nonce"], await account_sends.next_unused_nonce(db, *place))
                await accounts.note_accounted_for(db, *place, nonce, each["derived_by"])
        elif self.cancel_pending and self._pending:
            request = RecoveryRequest(signer=self.name, races=True)
            await jobs.add(db, JobKind.RECOVER, cx.actor.name, request)
        await notify.send(db, Topic.SENDS, Topic.RUNS)
        return {
            "adopted": len(plan.matches),
            "held": len(plan.held),
            "without_run": len(plan.without_run),
            "pending": self._pending,
            "frozen": self._stays_frozen,
        }


def _payment(send: SendOfWorkflow) -> dict[str, Any]:
    return {
        "run_id": send.run_id,
        "workflow": send.workflow_name,
        "step_id": send.step_key,
        "call": describe_call(send.call),
    }


def _place(call: FoundCall) -> dict[str, Any]:
    """Where the call was found. A proposal that waits has no block, and its hash is the one that owners sign."""
    return {
        "account": call.payer,
        "nonce": call.nonce,
        "tx_hash": call.tx_hash,
        "block_number": call.block_number,
    }


def _content(call: FoundCall) -> dict[str, Any]:
    if move := token_move(call.data):
        return {"function": move.function, "token": call.to, "to": move.recipient, "raw_amount": move.amount}
    return {
        "function": to_hex(call.data[:4]) if call.data else None,
        "token": NATIVE,
        "to": call.to,
        "raw_amount": call.value,
    }
