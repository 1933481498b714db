"""Stopping a signer whose key is in use elsewhere."""

from rflow_executor.sending.turn import Turn
from rflow_journal import accounts
from rflow_journal.base import Connection
from rflow_runtime.logs import log


async def freeze(db: Connection, turn: Turn, nonce: int) -> None:
    """Freezes the signer for a nonce that the journal does not know.

    The journal may be an old backup, in which case the next sends were paid already.
    """
    reason = (
        f"nonce {nonce} was used on chain {turn.chain_id} by a transaction that the journal does not know"
    )
    await accounts.freeze_for_unknown_nonce(db, turn.chain_id, turn.address, reason)
    log.error("a signer is frozen", address=turn.address, chain_id=turn.chain_id, reason=reason)
