"""Settings of the deployment itself."""

from typing import Literal

from pydantic import Field

from rflow_project.models.base import Many, Model, Name, SecretName, Some, Text

Role = Literal["viewer", "operator", "approver"]


class Token(Model):
    token: SecretName
    roles: Some[Role]


class Monitoring(Model):
    notify: Many[Text] = Field(default_factory=list)
    """The channels that hear of incidents."""


class Config(Model):
    monitoring: Monitoring | None = None
    tokens: dict[Name, Token] = Field(default_factory=dict)
    """API tokens. A token's name is the actor in the audit log."""
    audit_reads: bool = True
    """Whether inspections and plans are written to the audit log."""
