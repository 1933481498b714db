"""The calls of a lineage that a plan tells of."""

from collections.abc import Collection, Iterable

from rflow_admin.changes.base import Change, Context
from rflow_admin.views.requested_calls import unsent_calls
from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_journal import approvals, sends
from rflow_journal.documents import DecodedCall

MAY_GO = "this may send, as it was last tried"
STAYS = "already sent, and left as it is"


def made_in(account: LineageAccount, keys: Iterable[str] | None = None) -> list[DecodedCall]:
    """The calls that have taken effect, or may have: under these keys, or under any of its steps'."""
    entries = account.entries.values() if keys is None else map(account.entry, keys)
    return [
        each.send.call
        for each in entries
        if each.send and not each.is_undo and sends.may_have_paid(each.send)
    ]


def tried_in(account: LineageAccount, step_ids: Collection[str] | None = None) -> dict[str, DecodedCall]:
    """The calls of these steps, or of any, whose sends have not paid."""
    return {
        key: entry.send.call
        for key, entry in account.entries.items()
        if entry.send
        and not entry.is_undo
        and not sends.may_have_paid(entry.send)
        and (step_ids is None or entry.step_id in step_ids)
    }


async def unpaid_in(
    cx: Context, change: Change, account: LineageAccount, step_ids: Collection[str] | None = None
) -> list[DecodedCall]:
    """As `tried_in`, with the calls that got no further than an approval."""
    last = {each.step_key: each.id for each in account.history.approvals}
    wanted = [
        id for key, id in last.items() if not step_keys.is_undo(key) and (step_ids is None or key in step_ids)
    ]
    requests = await approvals.with_calls(cx.db, wanted)
    change.known_totals += [total for request in requests for total in request.totals]
    return list((tried_in(account, step_ids) | unsent_calls(requests, account.history.sends)).values())
