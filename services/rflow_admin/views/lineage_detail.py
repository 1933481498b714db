"""One lineage in full: its money, the path of one of its runs, and what can be done with it."""

from datetime import datetime
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.changes.base import Context
from rflow_admin.changes.offers import Offers, offers_for
from rflow_admin.views.common import ItemPage, view_of
from rflow_admin.views.lineages import LineageSummary, summaries_of
from rflow_admin.views.names import Names
from rflow_admin.views.outlines import StepOutline, outline_of
from rflow_admin.views.payments import Payment, Sum, intents_of, not_sent, payments_of, sums_of_calls
from rflow_admin.views.requested_calls import last_requests, unsent_calls
from rflow_admin.views.rollbacks import RollbackView, rollbacks_in
from rflow_admin.views.runs import RunDetail, detail_in, find_run
from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.sends.meanings import meaning_of
from rflow_engine.sends.standing import SendState, state_of
from rflow_journal import sends, signals
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall
from rflow_journal.sends import Send
from rflow_journal.statuses import RunStatus

# What needs a look comes first.
_ORDER = ["unknown", "failing", "failed", "in_flight", "waiting", "not_sent", "made"]


class RunBrief(BaseModel):
    id: UUID
    status: RunStatus
    created_at: datetime
    settled_at: datetime | None


class SignalView(BaseModel):
    name: str
    source: str
    body: Any


class Reorg(BaseModel):
    step_id: str | None
    """Null for the trigger."""
    text: str


class LineageDetail(BaseModel):
    summary: LineageSummary
    runs: list[RunBrief]
    """Oldest first."""
    run: RunDetail
    """The one that was asked for."""
    outline: list[StepOutline]
    """Its steps as they were written when it began."""
    paid: list[Sum]
    undone: list[Sum]
    """What its rollback has sent."""
    payments: list[Payment]
    matching: int
    next_payments: int | None
    rollbacks: list[RollbackView]
    signals: list[SignalView]
    reorgs: list[Reorg]
    offers: Offers


async def lineage_detail(
    cx: Context, run_id: UUID, items: ItemPage, page: ItemPage, sought: str | None
) -> LineageDetail:
    db = cx.db
    run = await find_run(db, run_id)
    account = await load_account(db, run)
    names = await Names.load(db, cx.project)
    asked = (await last_requests(db, names, account.history.approvals)).get(run.lineage_id, [])
    newest = {send.step_key: send for send in account.history.sends if not send.is_top_up}
    calls = {key: send.call for key, send in newest.items()}
    if account.newest.status != RunStatus.COMPLETED:
        unsent = unsent_calls(asked, newest.values())
        calls |= unsent
        newest = {key: send for key, send in newest.items() if key not in unsent}
    keys = sorted(
        calls, key=lambda key: _ORDER.index(state_of(newest[key]) if key in newest else SendState.NOT_SENT)
    )
    if words := (sought or "").strip().lower():
        keys = [key for key in keys if words in _searched(key, calls[key], newest.get(key))]
    made = [send for send in newest.values() if sends.took_effect(send)]
    return LineageDetail(
        summary=(await summaries_of(db, names, [account.newest], reads_calls=False))[0],
        runs=[view_of(RunBrief, each) for each in account.history.runs],
        run=await detail_in(db, account, run, items),
        outline=outline_of(account.history.written[run.revision, run.defined_as]),
        paid=sums_of_calls(names, (send.call for send in made if not step_keys.is_undo(send.step_key))),
        undone=sums_of_calls(names, (send.call for send in made if step_keys.is_undo(send.step_key))),
        payments=await _payments(db, names, {key: calls[key] for key in page.of(keys)}, newest),
        matching=len(keys),
        next_payments=page.next(len(keys)),
        rollbacks=await rollbacks_in(account, account.newest, ItemPage(items.limit)),
        signals=[view_of(SignalView, each) for each in await signals.of_lineage(db, run.lineage_id)],
        reorgs=_reorgs(account),
        offers=await offers_for(cx, account),
    )


def _searched(key: str, call: DecodedCall, send: Send | None) -> str:
    return f"{unquote(key)}\n{meaning_of(call).to}\n{(send and send.tx_hash) or ''}".lower()


async def _payments(
    db: Connection, names: Names, calls: dict[str, DecodedCall], newest: dict[str, Send]
) -> list[Payment]:
    sent = await sends.with_workflows(db, [newest[key].id for key in calls if key in newest])
    unsent = [key for key in calls if key not in newest]
    found = await payments_of(db, names, sent)
    found += map(not_sent, await intents_of(db, names, [calls[key] for key in unsent]), unsent)
    by_key = {payment.step_id: payment for payment in found}
    return [by_key[key] for key in calls]


def _reorgs(account: LineageAccount) -> list[Reorg]:
    found = [
        Reorg(
            step_id=log.step_key and step_keys.step_id_of(log.step_key),
            text="the log that it rests on has left the chain, or changed",
        )
        for log in account.gone_logs
    ]
    if lives := sum(run.life for run in account.history.runs):
        found.append(
            Reorg(step_id=None, text=f"it has started over {lives} time(s), for a changed log or a lost send")
        )
    undone = {step_keys.step_id_of(send.step_key) for send in account.history.sends if send.was_undone}
    return found + [
        Reorg(step_id=step_id, text="a reorg has put its send back in flight") for step_id in sorted(undone)
    ]
