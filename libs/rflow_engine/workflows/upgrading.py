"""During an upgrade, nothing may be written that a replica of the first release would misread."""

from collections.abc import Sequence

from rflow_journal import presence
from rflow_journal.base import Connection


async def older_services(db: Connection) -> list[str]:
    """The services that have such a replica alive."""
    return sorted({beat.service for beat in await presence.alive(db) if beat.version is None})


def refusal(older: Sequence[str], what: str) -> str:
    return f"an older {' and '.join(older)} is still running, and would misread {what}. Replace it first."


async def why_not_yet(db: Connection, what: str) -> str | None:
    """Why this must wait for the upgrade to end, or None if no such replica is alive."""
    return refusal(older, what) if (older := await older_services(db)) else None
