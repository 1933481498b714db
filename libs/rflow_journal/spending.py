"""What counts against budgets and cooldowns: each send that took a nonce in the window, unless it is void."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from rflow_journal.base import Connection, among
from rflow_journal.runs import Run
from rflow_journal.sends import Send, SendStatus


def _counts_since(moment: datetime) -> ColumnElement[bool]:
    """One that is still in flight counts however old it is, since it is yet to take effect."""
    is_recent = (Send.nonce_taken_at > moment) & (~Send.final | (Send.status == SendStatus.CONFIRMED))
    return is_recent | (~Send.final & (Send.status == SendStatus.PENDING))


async def spent(
    db: Connection, chain_id: int, sender: str, tokens: Collection[str] | None, since: datetime
) -> int:
    """Of the tokens at these addresses, or of native coin for None."""
    query = (
        select(func.sum(Send.value))
        if tokens is None
        else select(func.sum(Send.amount)).where(among(Send.to, tokens))
    )
    return int(
        await db.scalar(query.where(Send.chain_id == chain_id, Send.sender == sender, _counts_since(since)))
        or 0
    )


async def is_cooling(db: Connection, workflow: str, key: str, since: datetime) -> bool:
    query = (
        select(Send.id)
        .join(Run)
        .where(Send.cooldown_key == key, Run.workflow_name == workflow, _counts_since(since))
    )
    return await db.scalar(query.limit(1)) is not None
