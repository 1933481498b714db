"""Lineages in lists. A lineage is all that has come of one trigger: its first run, and that one's replays."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from itertools import chain, islice
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import ErrorView
from rflow_admin.views.names import Names
from rflow_admin.views.payments import Intent, Payment, intent_of, intents_of, not_sent, payments_of
from rflow_admin.views.requested_calls import last_requests, unsent_calls
from rflow_admin.views.runs import Closed, closed_view
from rflow_admin.views.waiting_for import run_waits_for
from rflow_engine.lineages.account import load_accounts, load_flagged
from rflow_engine.lineages.rollback_plan import has_left_something
from rflow_engine.results.outcome import key_of
from rflow_engine.sends.calls import calls_in
from rflow_engine.sends.meanings import CallKind, Meaning
from rflow_engine.workflows import definitions
from rflow_journal import approvals, lineage_listings, lineage_notes, runs, searching, sends
from rflow_journal.approvals import ApprovalWithCall
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE
from rflow_journal.lineage_listings import LineageFilter
from rflow_journal.listings import Window
from rflow_journal.runs import Run
from rflow_journal.statuses import UNFINISHED, ApprovalStatus, RunStatus
from rflow_project.models.project import Project
from rflow_values.errors import BadValue

PARTLY_ROLLED_BACK = "partly_rolled_back"
_EXAMPLES = 3
_TRIGGER_FIELDS = 4
_LONGEST_FIELD = 100
_NEED_REPAIR = (RunStatus.DEAD_LETTER, RunStatus.ROLLBACK_FAILED)


class Selection(StrEnum):
    """Besides a run's status, what a list can be narrowed to."""

    UNDER_WAY = "under_way"
    NEEDS_REPAIR = "needs_repair"
    ANY_FAILURE = "any_failure"
    FLAGGED = "flagged"
    CLOSED = "closed"


class LineageSummary(BaseModel):
    id: UUID
    """That of its first run."""
    run_id: UUID
    """That of its newest, whose status and error it has."""
    workflow: str
    key: str
    status: str
    """A run's, or partly_rolled_back if its rollback has left something standing."""
    error: ErrorView | None
    waiting_for: str | None
    approval_id: UUID | None
    """Of the approval that it waits for."""
    approval_calls: int | None
    """How many calls that is for. Only a list or a search counts them."""
    flags: list[str]
    closed: Closed | None
    trigger_fields: dict[str, str]
    """The first few plain values that its trigger brought."""
    transfer: Intent | None
    """What a `transfer` trigger heard."""
    counts: dict[str, int]
    """Its steps' and items' sends, by state."""
    undo_counts: dict[str, int]
    payments: list[Payment]
    """A few of each state, or in a search those that fit it."""
    created_at: datetime
    settled_at: datetime | None


class LineagePage(BaseModel):
    items: list[LineageSummary]
    next: str | None
    total: int


async def filter_for(
    db: Connection, show: Selection | RunStatus | None, error_kind: str | None
) -> LineageFilter:
    if show is Selection.FLAGGED:
        return LineageFilter(
            error_kind=error_kind, lineage_ids=[each.newest.lineage_id for each in await load_flagged(db)]
        )
    if show is Selection.CLOSED:
        return LineageFilter(error_kind=error_kind, is_closed=True)
    if show is Selection.NEEDS_REPAIR:
        return LineageFilter(_NEED_REPAIR, error_kind, is_closed=False)
    if show is Selection.ANY_FAILURE:
        return LineageFilter((RunStatus.FAILED, *_NEED_REPAIR), error_kind)
    if show is Selection.UNDER_WAY:
        return LineageFilter(tuple(UNFINISHED), error_kind)
    return LineageFilter((show,) if show else tuple(RunStatus), error_kind)


async def list_lineages(
    db: Connection, project: Project, window: Window, wanted: LineageFilter, *, oldest_first: bool
) -> LineagePage:
    page = await lineage_listings.page(db, window, wanted, oldest_first=oldest_first)
    return LineagePage(
        items=await summaries_of(db, await Names.load(db, project), page.items),
        next=None if page.next is None else str(page.next),
        total=await lineage_listings.count(db, wanted, window.workflow),
    )


async def summaries_of(
    db: Connection,
    names: Names,
    newest: Sequence[Run],
    sought: str | None = None,
    *,
    reads_calls: bool = True,
) -> list[LineageSummary]:
    """A summary of each newest run's lineage. With an address or a hash that is `sought`, only those payments.

    Only the few lineages that need it have their whole accounts read, since one may have 10,000 items.
    """
    ids = [run.lineage_id for run in newest]
    firsts = await runs.get_many(db, [run.lineage_id for run in newest if run.parent_run_id])
    doubtful = set(await lineage_notes.possibly_flagged(db))
    accounts = await load_accounts(
        db,
        [
            run.lineage_id
            for run in newest
            if run.lineage_id in doubtful or run.status == RunStatus.ROLLED_BACK
        ],
    )
    closures = {closure.lineage_id: closure for closure in await lineage_notes.closures_of(db, ids)}
    requests = await approvals.of_lineages(
        db, [run.lineage_id for run in newest if run.status != RunStatus.COMPLETED]
    )
    asked = await last_requests(db, names, chain(*requests.values())) if reads_calls else {}
    counts = await lineage_listings.count_sends(db, ids, _EXAMPLES)
    fitting = await sends.with_workflows(db, await searching.sends_in(db, ids, sought, 10) if sought else [])
    others = set(ids) - {send.lineage_id for send in fitting}
    shown = [*fitting]
    shown += await sends.with_workflows(
        db, [send_id for count in counts if count.lineage_id in others for send_id in count.first_ids]
    )
    payments = list(zip(shown, await payments_of(db, names, shown), strict=True))

    address = sought if sought and len(sought) == 42 else None
    summaries = []
    for run in newest:
        own = [payment for send, payment in payments if send.lineage_id == run.lineage_id]
        waiting = await _not_sent(db, names, asked.get(run.lineage_id, []), address)
        own = [each for each in own if each.step_id not in {newer.step_id for newer in waiting}]
        own = waiting if waiting and address and run.lineage_id in others else own + waiting
        account = accounts.get(run.lineage_id)
        first = firsts.get(run.lineage_id, run)
        is_partial = account and run.status == RunStatus.ROLLED_BACK and has_left_something(account, run)
        notes = [(each.step_id, each.waiting_for) for each in own if each.waiting_for]
        pending = (
            each.id for each in requests.get(run.lineage_id, []) if each.status == ApprovalStatus.PENDING
        )
        sizes = (
            len(calls_in(each.call))
            for each in asked.get(run.lineage_id, [])
            if each.status == ApprovalStatus.PENDING
        )
        by_state = [count for count in counts if count.lineage_id == run.lineage_id]
        summaries.append(
            LineageSummary(
                id=run.lineage_id,
                run_id=run.id,
                workflow=run.workflow_name,
                key=key_of(first),
                status=PARTLY_ROLLED_BACK if is_partial else run.status,
                error=ErrorView.model_validate(run.error) if run.error else None,
                waiting_for=await run_waits_for(db, run, notes),
                approval_id=next(pending, None),
                approval_calls=next(sizes, None),
                flags=account.flags if account else [],
                closed=closed_view(closures.get(run.lineage_id)),
                trigger_fields=_plain_fields(run.trigger),
                transfer=await _transfer(db, names, run),
                counts={count.state: count.count for count in by_state if not count.is_undo},
                undo_counts={count.state: count.count for count in by_state if count.is_undo},
                payments=own,
                created_at=first.created_at,
                settled_at=run.settled_at,
            )
        )
    return summaries


async def _not_sent(
    db: Connection, names: Names, requests: Sequence[ApprovalWithCall], address: str | None
) -> list[Payment]:
    """A few of the calls that wait for an approval, or were refused one."""
    calls = unsent_calls(requests, ())
    if address:
        digits = address[2:].lower()
        calls = {key: call for key, call in calls.items() if call["to"] == address or digits in call["data"]}
    keys = list(islice(calls, _EXAMPLES))
    if keys and (made := await lineage_listings.under_keys(db, requests[0].lineage_id, keys)):
        calls = unsent_calls(requests, made)
        keys = [key for key in keys if key in calls]
    return list(map(not_sent, await intents_of(db, names, [calls[key] for key in keys]), keys))


def _plain_fields(trigger: dict[str, Any]) -> dict[str, str]:
    given: dict[str, Any] = next(
        (trigger[name] for name in ("args", "input", "body") if isinstance(trigger.get(name), dict)), {}
    )
    plain = ((name, str(value)) for name, value in given.items() if not isinstance(value, dict | list | None))
    return {name[:_LONGEST_FIELD]: text[:_LONGEST_FIELD] for name, text in islice(plain, _TRIGGER_FIELDS)}


async def _transfer(db: Connection, names: Names, run: Run) -> Intent | None:
    heard = run.trigger
    if {"token", "amount", "from", "to", "network"} <= heard.keys():
        with suppress(BadValue):  # it was retried under a file that lacks its token or its network
            project = (await definitions.load(db, run.revision)).project  # a name may since have moved
            token = (
                NATIVE if heard["token"] == NATIVE else project.only_address(heard["token"], heard["network"])
            )
            meaning = Meaning(CallKind.PAYMENT, heard["to"], token, heard["amount"], heard["from"])
            await names.look_up(db, [heard["to"], heard["from"]])
            return intent_of(names, project.network(heard["network"]).chain_id, meaning, None)
    return None
