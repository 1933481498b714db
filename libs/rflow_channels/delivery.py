"""One attempt at delivering an alert to one channel."""

import json
from collections.abc import Callable
from contextlib import suppress

import aiohttp

from rflow_channels import discord, opsgenie, pagerduty, slack, telegram, twilio, webhook
from rflow_channels.alert import Alert, Request, Settings
from rflow_values.errors import BadValue, RflowError
from rflow_values.http import connection_failure, is_transient, retry_after

_BUILDERS: dict[str, Callable[[Settings, Alert], Request]] = {
    "slack": slack.build,
    "discord": discord.build,
    "telegram": telegram.build,
    "twilio": twilio.build,
    "pagerduty": pagerduty.build,
    "opsgenie": opsgenie.build,
    "webhook": webhook.build,
}
# The seconds between two messages to one channel, by what each vendor says that it takes.
GAPS = {
    "slack": 1.0,
    "discord": 0.5,
    "telegram": 3.0,
    "twilio": 1.0,
    "pagerduty": 0.5,
    "opsgenie": 0.5,
    "webhook": 0.0,
}
PAGERS = ("pagerduty", "opsgenie")
_MOST_OF_A_REPLY = 10_000
DEADLINE = 15


class DeliveryFailed(RflowError):
    """Its message holds nothing of the request or the reply, either of which may hold a secret."""

    def __init__(self, why: str, *, transient: bool, after: float = 0, is_throttled: bool = False) -> None:
        super().__init__(why)
        self.transient = transient
        self.after = after
        self.is_throttled = is_throttled


async def deliver(session: aiohttp.ClientSession, kind: str, settings: Settings, alert: Alert) -> None:
    try:
        request = _BUILDERS[kind](settings, alert)
    except BadValue as error:
        raise DeliveryFailed(str(error), transient=False) from None
    except ValueError:  # its text may quote the URL
        raise DeliveryFailed("its URL is malformed", transient=False) from None
    await post(session, request)


async def post(session: aiohttp.ClientSession, request: Request) -> None:
    """Raises DeliveryFailed unless the request is answered with success."""
    try:
        async with session.post(
            request.url,
            data=request.body,
            headers=request.headers,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=DEADLINE),
        ) as reply:
            if not 200 <= reply.status < 300:
                wait = max(
                    retry_after(reply.headers.get("Retry-After", "")),
                    _wait_in(await reply.content.read(_MOST_OF_A_REPLY)),
                )
                raise DeliveryFailed(
                    f"it answered HTTP {reply.status}",
                    transient=is_transient(reply.status),
                    after=wait,
                    is_throttled=reply.status == 429,
                )
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise DeliveryFailed(connection_failure(error), transient=not isinstance(error, ValueError)) from None


def _wait_in(body: bytes) -> float:
    """Discord and Telegram say in the body how long to wait."""
    with suppress(ValueError, AttributeError, KeyError, TypeError):
        reply = json.loads(body)
        return retry_after(str(reply.get("parameters", reply)["retry_after"]))
    return 0
