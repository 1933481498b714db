"""What a service is told by its environment and its command line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from rflow_values.durations import to_duration
from rflow_values.errors import BadValue, RflowError


@dataclass(frozen=True)
class Settings:
    variables: Mapping[str, str] = field(repr=False)
    host: str = "127.0.0.1"
    port: int = 0

    @property
    def database_url(self) -> str:
        if not (url := self.variables.get("DATABASE_URL")):
            raise RflowError(
                "DATABASE_URL is not set. Set it to postgresql://user:password@host:5432/database."
            )
        return url

    @property
    def lease(self) -> timedelta:
        """How long a silent process keeps its work."""
        try:
            lease = to_duration(self.variables.get("RFLOW_LEASE", "10s"))
        except BadValue as error:
            raise RflowError(f"RFLOW_LEASE: {error}") from None
        if lease < timedelta(seconds=1):
            raise RflowError("RFLOW_LEASE must be at least 1s")
        return lease
