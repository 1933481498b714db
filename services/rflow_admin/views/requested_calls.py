"""The calls that approvals were requested for, and which of them have no send yet."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from rflow_admin.views.names import Names
from rflow_engine.lineages import step_keys
from rflow_engine.sends.calls import calls_in
from rflow_engine.sends.standing import SendState, state_of
from rflow_journal import approvals
from rflow_journal.approvals import ApprovalRequest, ApprovalWithCall
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall
from rflow_journal.lineage_listings import KeyedSend
from rflow_journal.sends import Send
from rflow_journal.statuses import ApprovalStatus


async def last_requests(
    db: Connection, names: Names, requests: Iterable[ApprovalRequest]
) -> dict[UUID, list[ApprovalWithCall]]:
    """For each lineage that has any, the last request of each step. `names` learns their decimals."""
    found: dict[UUID, list[ApprovalWithCall]] = {}
    last = {(each.lineage_id, each.step_key): each.id for each in requests}
    for request in await approvals.with_calls(db, last.values()):
        names.learn_decimals(request.totals)
        found.setdefault(request.lineage_id, []).append(request)
    return found


def keyed_calls(request: ApprovalWithCall) -> dict[str, DecodedCall]:
    """The calls by their step keys. The first release did not keep its items' keys, so those have their places."""
    calls = calls_in(request.call)
    if "items" not in request.call:
        return {request.step_key: calls[0]}
    keys = request.item_keys or [f"#{place}" for place in range(1, len(calls) + 1)]
    return {step_keys.item_key(request.step_key, key): call for key, call in zip(keys, calls, strict=True)}


def unsent_calls(
    requests: Sequence[ApprovalWithCall], made: Iterable[Send | KeyedSend]
) -> dict[str, DecodedCall]:
    """The calls that were asked for under keys that have no send, or only one that had failed before.

    Of a list whose keys were not kept, that is known only while it is pending.
    """
    newest = {send.step_key: send for send in made}
    return {
        key: call
        for request in requests
        if request.item_keys or "items" not in request.call or request.status == ApprovalStatus.PENDING
        for key, call in keyed_calls(request).items()
        if key not in newest or _had_failed(newest[key], request.created_at)
    }


def _had_failed(send: Send | KeyedSend, before: datetime) -> bool:
    state = send.state if isinstance(send, KeyedSend) else state_of(send)
    return state == SendState.FAILED and send.created_at < before
