"""What starts a run."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, PlainValidator, model_validator

from rflow_project.models.base import (
    Condition,
    Count,
    Depth,
    Key,
    Model,
    OrScalar,
    Period,
    Some,
    Text,
    accepting,
    number_or,
    shorthand,
)
from rflow_values.errors import BadValue, shown, suggest

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


class EventSource(Model):
    contract: Text
    name: Text
    """The event's name, or its signature when the name is overloaded."""
    network: Text


class EventTrigger(EventSource):
    where: Condition = True
    from_block: Annotated[
        Any, PlainValidator(number_or("latest", "deployment")), accepting("integer", "string")
    ] = "latest"
    """Where a new cursor starts: latest, deployment or a block number."""
    confirmations: Depth | None = None
    """Overrides the network's."""
    max_age: Period | None = None
    """An older event is claimed as skipped."""


class BlockTrigger(Model):
    network: Text
    every: Count = 1
    """Fires on blocks whose number is a multiple of this."""


def _cron_line(text: str) -> str:
    line = _NICKNAMES.get(text.strip(), text)
    try:
        CronSim(line, datetime.now(UTC))
    except CronSimError as error:
        fix = 'Write minute, hour, day, month and weekday, such as "0 3 * * *".'
        raise BadValue(f"the schedule {shown(text)} could never fire: {str(error).lower()}. {fix}") from None
    return line


def _time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadValue(
            f"unknown time zone {shown(name)}. {suggest(name, sorted(available_timezones()))}"
        ) from None
    return name


CatchUp = Literal["latest", "all", "none"]


class Schedule(Model):
    schedule: Annotated[str, AfterValidator(_cron_line)] | None = None
    """A cron line. A sixth field, in front, gives the second."""
    every: Period | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    catch_up: CatchUp = "latest"
    """Which of the times that were missed during downtime still fire."""

    @model_validator(mode="after")
    def _has_one_rhythm(self) -> Self:
        self.one_of("schedule", "every", what="schedule")
        return self


class WebhookTrigger(Model):
    secret: Text
    scheme: Literal["standard", "bearer", "hmac_sha256"] = "standard"
    header: Text | None = None
    """Where the token or signature is. By default Authorization for bearer, and X-Signature for hmac_sha256."""
    key: Key | None = None
    """What marks a repeat. By default the webhook-id header, or else Idempotency-Key."""


class ManualTrigger(Model):
    pass


class ErrorTrigger(Model):
    workflows: Some[Text]
    """Names, or "*" for all."""
    on: Some[Literal["dead_letter", "failed"]] = ["dead_letter"]  # noqa: RUF012

    def watches(self, name: str) -> bool:
        return "*" in self.workflows or name in self.workflows


class Trigger(Model):
    event: EventTrigger | None = None
    block: BlockTrigger | None = None
    cron: Annotated[Schedule | None, shorthand("schedule"), OrScalar] = None
    every: Period | None = None
    catch_up: CatchUp | None = None
    """With every: which of the times that were missed during downtime still fire."""
    webhook: WebhookTrigger | None = None
    manual: ManualTrigger | None = None
    workflow_error: ErrorTrigger | None = None

    @cached_property
    def kind(self) -> str:
        return self.one_of(*(name for name in type(self).model_fields if name != "catch_up"), what="trigger")

    @property
    def schedule(self) -> Schedule | None:
        if self.every:
            return Schedule.model_construct(every=self.every, catch_up=self.catch_up or "latest")
        return self.cron

    @model_validator(mode="before")
    @classmethod
    def _bare_manual(cls, data: Any) -> Any:
        return {"manual": {}} if data in ("manual", {"manual": None}) else data

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if self.kind != "every" and self.catch_up:
            raise BadValue("catch_up goes beside every, or inside cron. Move it.")
        return self
