"""Which queued payments share a batch, and when one is ready to go. These are pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from rflow_chain.tokens import token_move
from rflow_journal.sends import Send

_Send = TypeVar("_Send", bound=Send)
_TRANSFER_SIZE = 68


def is_plain_transfer(value: int, data: bytes) -> bool:
    """Whether a call only pays: coin with no data, or a token's `transfer` with nothing beside it."""
    move = token_move(data)
    return not data or (
        not value and len(data) == _TRANSFER_SIZE and bool(move and move.function == "transfer")
    )


def grouped(queued: Sequence[_Send]) -> list[list[_Send]]:
    """The sends as they would go out, oldest first. No batch is larger than any of its payments allows."""
    groups: list[list[_Send]] = []
    filling: dict[object, tuple[list[_Send], int]] = {}  # each with its room
    for send in queued:
        if send.batch is None:
            groups.append([send])
            continue
        alike = (send.signer, send.to if send.data else None, send.batch["via"], str(send.gas))
        group, most = filling.get(alike, ([], 0))
        most = min(most, send.batch["max"])
        if len(group) >= most:
            group = []
            most = send.batch["max"]
            groups.append(group)
        group.append(send)
        filling[alike] = (group, most)
    return groups


def _waits_until(group: Sequence[Send]) -> datetime | None:
    """When the group stops waiting for more, unless it is full."""
    ends = []
    for send in group:
        if send.batch is None or len(group) >= send.batch["max"]:
            return None
        ends.append(send.created_at + timedelta(milliseconds=send.batch["wait_ms"]))
    return min(ends)


def ripe(queued: Sequence[_Send], now: datetime) -> tuple[list[_Send], datetime | None]:
    """The sends that wait for no batch to fill, and when the first of the others will stop waiting."""
    waiting = [(group, end) for group in grouped(queued) if (end := _waits_until(group)) and end > now]
    held = {send.id for group, _ in waiting for send in group}
    return [send for send in queued if send.id not in held], min((end for _, end in waiting), default=None)
