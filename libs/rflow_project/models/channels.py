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


class ChatHook(Model):
    url: SecretUrl


class Vendor(Model):
    base_url: SecretUrl | None = None
    """In place of the vendor's usual host."""


class Telegram(Vendor):
    token: Text
    chat_id: Text


class Twilio(Vendor):
    account_sid: Text
    auth_token: Text
    from_: Text = Field(alias="from")
    """A number, or a messaging service's id."""
    to: Text


class PagerDuty(Vendor):
    routing_key: Text


class Opsgenie(Vendor):
    api_key: Text


class Channel(Model):
    slack: ChatHook | None = None
    discord: ChatHook | None = None
    telegram: Telegram | None = None
    twilio: Twilio | None = None
    pagerduty: PagerDuty | None = None
    opsgenie: Opsgenie | None = None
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
