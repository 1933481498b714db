"""Times as RFC 3339 text in UTC."""

from datetime import UTC, datetime


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
