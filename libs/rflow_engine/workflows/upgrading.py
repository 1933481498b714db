"""During an upgrade, nothing may be written that a replica of the first release would misread."""

from rflow_journal import presence
from rflow_journal.base import Connection


async def why_not_yet(db: Connection, what: str) -> str | None:
    """Why this must wait for the upgrade to end, or None if no such replica is alive."""
    older = sorted({beat.service for beat in await presence.alive(db) if beat.version is None})
    if not older:
        return None
    return f"an older {' and '.join(older)} is still running, and would misread {what}. Replace it first."
