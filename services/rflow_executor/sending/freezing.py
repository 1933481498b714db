"""Stopping a signer whose key is in use elsewhere, and telling whether one is stopped."""

from rflow_executor.sending.turn import Turn
from rflow_journal import lanes
from rflow_journal.base import Connection
from rflow_runtime.logs import log


async def freeze(db: Connection, turn: Turn, nonce: int) -> None:
    """The journal may be an old backup, in which case the next sends were paid already."""
    reason = (
        f"nonce {nonce} was used on chain {turn.chain_id} by a transaction that the journal does not know"
    )
    await lanes.put(db, turn.chain_id, turn.address, frozen=reason)
    log.error("a signer is frozen", address=turn.address, chain_id=turn.chain_id, reason=reason)


async def is_frozen(db: Connection, address: str) -> bool:
    """A freeze holds on every network, and for every name that the key goes by."""
    if await lanes.has_frozen_lane(db, address):
        return True
    frozen = await lanes.freezes(db)
    addresses = await lanes.signer_addresses(db) if frozen else {}
    return any(addresses.get(name, address) == address for name in frozen)
