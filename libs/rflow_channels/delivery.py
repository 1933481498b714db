"""One attempt at delivering an alert to one channel."""

from collections.abc import Callable

import aiohttp

from rflow_channels import webhook
from rflow_channels.alert import Alert, Request, Settings
from rflow_values.errors import BadValue, RflowError
from rflow_values.http import connection_failure, is_transient, retry_after

_BUILDERS: dict[str, Callable[[Settings, Alert], Request]] = {"webhook": webhook.build}
DEADLINE = 15


class DeliveryFailed(RflowError):
    """Its message holds nothing of the request or the reply, either of which may hold a secret."""

    def __init__(self, why: str, *, transient: bool, after: float = 0) -> None:
        super().__init__(why)
        self.transient, self.after = transient, after


async def deliver(session: aiohttp.ClientSession, kind: str, settings: Settings, alert: Alert) -> None:
    try:
        request = _BUILDERS[kind](settings, alert)
    except BadValue as error:
        raise DeliveryFailed(str(error), transient=False) from None
    try:
        async with session.post(
            request.url,
            data=request.body,
            headers=request.headers,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=DEADLINE),
        ) as reply:
            if not 200 <= reply.status < 300:
                wait = retry_after(reply.headers.get("Retry-After", ""))
                raise DeliveryFailed(
                    f"it answered HTTP {reply.status}", transient=is_transient(reply.status), after=wait
                )
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise DeliveryFailed(connection_failure(error), transient=not isinstance(error, ValueError)) from None
