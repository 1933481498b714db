"""Where alerts and notices go."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from rflow_project.models.base import Model, Name, Text
from rflow_project.models.chain import SecretUrl


class WebhookChannel(Model):
    url: SecretUrl
    """Where each notice is posted."""
    secret: Text | None = None
    """Signs each request as Standard Webhooks describes."""


class ChatHook(Model):
    url: SecretUrl
    """The incoming webhook's URL."""


class Vendor(Model):
    base_url: SecretUrl | None = None
    """In place of the vendor's usual host."""


class Telegram(Vendor):
    token: Text
    """The bot's token."""
    chat_id: Text
    """The chat that it writes to."""


class Twilio(Vendor):
    account_sid: Text
    """The account's id."""
    auth_token: Text
    """The account's secret."""
    from_: Text = Field(alias="from")
    """A number, or a messaging service's id."""
    to: Text
    """Who gets the text message."""


class PagerDuty(Vendor):
    routing_key: Text
    """Of an Events API integration."""


class Opsgenie(Vendor):
    api_key: Text
    """Of an API integration."""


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
    """By name. Each has one vendor."""
