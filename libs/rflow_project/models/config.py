"""Settings of the deployment itself."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import Field, model_validator

from rflow_project.models.base import Many, Model, Name, Period, SecretName, Some, Text
from rflow_project.models.chain import SecretUrl

Role = Literal["viewer", "operator", "approver", "starter"]


class Token(Model):
    token: SecretName
    roles: Some[Role]
    workflows: Some[Name] | None = None
    """The only workflows that it may read and change. By default, all."""


class Monitoring(Model):
    indexer_stall_after: Period = timedelta(minutes=5)
    """How long every cursor of a network may stand still under a moving head."""
    interval: Period = timedelta(seconds=5)
    """How often the monitor checks."""
    heartbeat_url: SecretUrl | None = None
    """Fetched on each check, so that something outside notices when the monitor dies."""
    notify: Many[Text] = Field(default_factory=list)
    """The channels that hear of incidents."""
    reconcile: Period | None = None
    """How often an executor compares the ledger with the blocks since its last look."""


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
    public_url: SecretUrl | None = None
    """Where outside services reach admin. `signal_url` starts with it."""
    signal_secret: SecretName | None = None
    """What signal URLs are made from. Changing it voids those that are out."""

    @property
    def needs_newer_replicas(self) -> str | None:
        """A key of it that the first release does not know, if any."""
        keys = self.model_fields_set & {"public_url", "signal_secret"}
        keys |= self.monitoring.model_fields_set & {"reconcile"} if self.monitoring else set()
        for token in self.tokens.values():
            keys |= (token.model_fields_set & {"workflows"}) | ({"starter"} & set(token.roles))
        return min(keys, default=None)

    @property
    def approvers(self) -> set[str]:
        """The names of the tokens that may approve. admin is that of RFLOW_TOKEN."""
        return {"admin", *(name for name, token in self.tokens.items() if "approver" in token.roles)}

    @model_validator(mode="before")
    @classmethod
    def _bare_monitoring_is_on(cls, data: Any) -> Any:
        is_bare = isinstance(data, dict) and data.get("monitoring", {}) is None
        return {**data, "monitoring": {}} if is_bare else data
