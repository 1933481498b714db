"""One approval, with all that an approver needs to decide it."""

import heapq
from collections import Counter
from dataclasses import dataclass
from urllib.parse import unquote
from uuid import UUID

from rflow_admin import voting
from rflow_admin.tokens import Actor
from rflow_admin.views.approvals import Decision, Rejection, decision_of, find_approval, rejections_before
from rflow_admin.views.budgets import BudgetCheck, WantedAmounts, check_budgets
from rflow_admin.views.common import ItemPage
from rflow_admin.views.lineages import LineageSummary, summaries_of
from rflow_admin.views.names import Names
from rflow_admin.views.payments import Intent, Sum, intents_of, sums_of
from rflow_admin.views.requested_calls import keyed_calls
from rflow_chain.tokens import TRANSFER_SELECTORS
from rflow_engine.lineages import step_keys
from rflow_engine.sends.meanings import CallKind, Meaning, meaning_of
from rflow_engine.sends.standing import SendState
from rflow_journal import approvals, lineage_listings, runs, searching
from rflow_journal.approvals import ApprovalOfWorkflow
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall
from rflow_journal.statuses import ApprovalStatus
from rflow_project.models.project import Project
from rflow_values.time_share import TimeShare

_LARGEST = 3  # of each token
_HAS_NO_PAYEE = (CallKind.CALL, CallKind.SIGNATURE)


class ReviewItem(Intent):
    key: str | None
    """Of an item of a for_each."""
    is_largest: bool
    is_new: bool
    """No other lineage has paid its recipient, and that is none of our own accounts."""
    state: SendState


class Review(Decision):
    workflow: str
    lineage: LineageSummary
    totals: list[Sum]
    call_count: int
    new_recipients: int
    states: dict[str, int]
    """How many of its calls stand in each way."""
    items: list[ReviewItem]
    """The largest first, then those to new recipients, and then the rest, each by amount."""
    matching: int
    next_items: int | None
    budgets: list[BudgetCheck]
    rejections: list[Rejection]
    held_by: list[str]
    """What would keep it from going out now."""
    cannot_approve: str | None
    """Why the caller cannot, while it is pending."""


@dataclass(slots=True)
class _Item:
    step_key: str
    call: DecodedCall
    meaning: Meaning
    size: float  # in whole tokens
    state: SendState
    is_largest: bool = False
    is_new: bool = False

    @property
    def key(self) -> str | None:
        name = step_keys.item_of(self.step_key)
        return name and unquote(name, errors="replace")


async def read_review(
    db: Connection, project: Project, actor: Actor, approval_id: UUID, page: ItemPage, sought: str | None
) -> Review:
    request = await voting.without_lapsed_votes(db, project, await find_approval(db, approval_id))
    names = await Names.load(db, project)
    names.learn_decimals(request.totals)
    items = await _items_of(db, names, request)
    fitting = sorted(
        items, key=lambda item: (not item.is_largest, not (item.is_largest or item.is_new), -item.size)
    )
    if words := (sought or "").strip().lower():
        await names.look_up(db, {item.meaning.to for item in items})
        fitting = [item for item in fitting if words in _searched(names, item)]
    shown = page.of(fitting)
    is_pending = request.status == ApprovalStatus.PENDING
    newest = (await runs.of_lineages(db, [request.lineage_id]))[-1]
    (lineage,) = await summaries_of(db, names, [newest], reads_calls=False)
    return Review(
        **dict(decision_of(request)),
        workflow=request.workflow_name,
        lineage=lineage,
        totals=sums_of(names, ((item.call["chain_id"], item.meaning) for item in items)),
        call_count=len(items),
        new_recipients=len({item.meaning.to for item in items if item.is_new}),
        states=Counter(item.state for item in items),
        items=[
            ReviewItem(
                **dict(intent), key=item.key, is_largest=item.is_largest, is_new=item.is_new, state=item.state
            )
            for item, intent in zip(
                shown, await intents_of(db, names, [item.call for item in shown]), strict=True
            )
        ],
        matching=len(fitting),
        next_items=page.next(len(fitting)),
        budgets=await _budgets(db, names, items) if is_pending else [],
        rejections=rejections_before(
            request, (await approvals.of_lineages(db, [request.lineage_id]))[request.lineage_id]
        ),
        held_by=await voting.what_holds(db, project, request),
        cannot_approve=await _why_cannot_approve(db, project, request, actor) if is_pending else None,
    )


def _identity(call: DecodedCall) -> tuple[object, ...]:
    """What an approval's call and its send have alike. A sweep learns its amount only later."""
    if "sweeps" in call:
        return (call["chain_id"], call["sender"], call["sweeps"]["to"])
    return (call["chain_id"], call["to"], call["value"], call["data"])


async def _items_of(db: Connection, names: Names, request: ApprovalOfWorkflow) -> list[_Item]:
    # A retry may have sent another call under the same key. The first release kept no keys for a list's calls.
    has_keys = "items" not in request.call or bool(request.item_keys)
    states = {
        (send.step_key if has_keys else None, _identity(send.call)): SendState(send.state)
        for send in await lineage_listings.under_keys(db, request.lineage_id)
        if request.step_key in (send.step_key, step_keys.list_of(send.step_key))
        and not (send.state == SendState.FAILED and send.created_at < request.created_at)
    }
    items = []
    by_token: dict[tuple[int, str | None], list[_Item]] = {}
    async for key, call in TimeShare(rest=0.1).each(keyed_calls(request).items()):
        meaning = meaning_of(call)
        state = states.get((key if has_keys else None, _identity(call)), SendState.NOT_SENT)
        items.append(_Item(key, call, meaning, meaning.amount or 0, state))
        by_token.setdefault((call["chain_id"], meaning.token), []).append(items[-1])
    for (chain_id, token), alike in by_token.items():
        scale = 10 ** (names.of_token(chain_id, token).decimals or 0) if token else 1
        for item in heapq.nlargest(
            _LARGEST if token and len(alike) > _LARGEST else 0, alike, key=lambda item: item.size
        ):
            item.is_largest = True
        for item in alike:
            item.size /= scale
    payees = {item.meaning.to for item in items if item.meaning.kind not in _HAS_NO_PAYEE}
    selectors = [b"", *TRANSFER_SELECTORS]  # a payment of coin has no data
    paid_before = await searching.paid_before(db, payees, request.lineage_id, selectors)
    new = payees - paid_before - names.our_accounts
    for item in items:
        item.is_new = item.meaning.to in new
    return items


def _searched(names: Names, item: _Item) -> str:
    name = names.of_address(item.call["chain_id"], item.meaning.to)
    return "\n".join(filter(None, (item.key, item.meaning.to, name))).lower()


async def _budgets(db: Connection, names: Names, items: list[_Item]) -> list[BudgetCheck]:
    """The budgets that the calls which have not been sent would draw on."""
    signers = await voting.current_signers(db, names.project, (item.call for item in items))
    wanted: WantedAmounts = {}
    for item in items:
        if item.meaning.amount and item.state in (SendState.NOT_SENT, SendState.FAILED):
            key = (signers[item.call["signer"]], item.call["chain_id"], item.meaning.token)
            wanted.setdefault(key, []).append(item.meaning.amount)
    return await check_budgets(db, names, wanted)


async def _why_cannot_approve(
    db: Connection, project: Project, request: ApprovalOfWorkflow, actor: Actor
) -> str | None:
    if "approver" not in actor.roles:
        return f"{actor.name} does not have the role approver"
    if actor.name in request.approvers:
        return f"{actor.name} has approved this already, and it needs somebody else's yes too"
    return await voting.why_excluded(db, project, request, actor)
