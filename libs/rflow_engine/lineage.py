"""A run and its replays, which share one idempotency key per step."""

from uuid import UUID, uuid5


def external_id(lineage_id: UUID, step_key: str) -> UUID:
    """Stored with sends and sent to other systems, so its form must never change."""
    return uuid5(lineage_id, step_key)
