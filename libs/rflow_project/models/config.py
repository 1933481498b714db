"""Settings of the deployment itself."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import Field, model_validator

from rflow_project.models.base import Many, Model, Name, Period, SecretName, Some, Text
from rflow_project.models.chain import SecretUrl

Role = Literal["viewer", "operator", "approver"]


class Token(Model):
    token: SecretName
    roles: Some[Role]


class Monitoring(Model):
    indexer_stall_after: Period = timedelta(minutes=5)
    """How long every cursor of a network may stand still under a moving head."""
    interval: Period = timedelta(seconds=5)
    """How often the monitor checks."""
    heartbeat_url: SecretUrl | None = None
    """Fetched on each check, so that something outside notices when the monitor dies."""
    notify: Many[Text] = Field(default_factory=list)
    """The channels that hear of incidents."""


class Config(Model):
    monitoring: Monitoring | None = None
    tokens: dict[Name, Token] = Field(default_factory=dict)
    """API tokens. A token's name is the actor in the audit log."""
    audit_reads: bool = True
    """Whether inspections and plans are written to the audit log."""

    console_url: SecretUrl | None = None
    """Where people reach the console. Approval notices link to it."""
    retention: Period | None = None
    """How long a settled lineage keeps its steps. By default, for ever."""

    @property
    def approvers(self) -> set[str]:
        """The names of the tokens that may approve. admin is that of RFLOW_TOKEN."""
        return {"admin", *(name for name, token in self.tokens.items() if "approver" in token.roles)}

    @model_validator(mode="before")
    @classmethod
    def _bare_monitoring_is_on(cls, data: Any) -> Any:
        is_bare = isinstance(data, dict) and data.get("monitoring", {}) is None
        return {**data, "monitoring": {}} if is_bare else data
