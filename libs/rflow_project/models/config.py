"""Settings of the deployment itself."""

from typing import Literal

from pydantic import Field

from rflow_project.models.base import Model, Name, SecretName, Some

Role = Literal["viewer", "operator", "approver"]


class Token(Model):
    token: SecretName
    roles: Some[Role]


class Config(Model):
    tokens: dict[Name, Token] = Field(default_factory=dict)
    """API tokens. A token's name is the actor in the audit log."""
    audit_reads: bool = True
    """Whether inspections and plans are written to the audit log."""
