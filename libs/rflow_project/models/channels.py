"""Where alerts and notices go."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from rflow_project.models.base import Model, Name, Text
from rflow_project.models.chain import SecretUrl


class WebhookChannel(Model):
    url: SecretUrl
    secret: Text | None = None
    """Signs each request as Standard Webhooks describes."""


class Channel(Model):
    webhook: WebhookChannel | None = None

    @cached_property
    def kind(self) -> str:
        return self.one_of(*type(self).model_fields, what="kind of channel")

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in getattr(self, self.kind) if value is not None}

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        _ = self.kind
        return self


class Notifications(Model):
    channels: dict[Name, Channel] = Field(default_factory=dict)
