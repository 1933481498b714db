"""Signed calls to the process that runs users' functions."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from uuid import uuid4

import aiohttp
from yarl import URL

from rflow_executor.effects.http import Request, exchange
from rflow_project.models.project import Project
from rflow_runtime import secrets
from rflow_values import exact_json, signing
from rflow_values.errors import BadValue, RflowError
from rflow_values.http import connection_failure

_signer = lru_cache(maxsize=4)(signing.plain_signer)


class FunctionsDown(RflowError):
    """The call reached no function, so its run only waits."""


class ReplyLost(Exception):
    """The function may have run."""


async def post(
    session: aiohttp.ClientSession,
    variables: Mapping[str, str],
    project: Project,
    path: str,
    message: Any,
    timeout: float,
) -> Any:
    """The signed reply to a signed message."""
    if (host := project.functions) is None:
        raise BadValue("the project file no longer says where its functions are")
    base = secrets.resolve(host.url, "functions.url", variables, public_if_literal=True)
    signer = _signer(secrets.resolve(host.secret, "functions.secret", variables))
    body = exact_json.dumps(message).encode()
    message_id = uuid4().hex
    headers = signing.signed_headers(signer, message_id, body)
    try:
        reply = await exchange(session, Request("", "POST", _url(base, path), headers, body, timeout))
    except (aiohttp.ClientConnectorError, ValueError) as error:
        why = connection_failure(error)
        raise FunctionsDown(f"cannot reach functions.url: {why}. Is `rflow functions` running?") from None
    except TimeoutError:
        raise
    except (aiohttp.ClientError, OSError) as error:
        raise ReplyLost(connection_failure(error)) from None
    if reply.status == 401:
        raise FunctionsDown(
            "`rflow functions` refuses our signature. Give both one secret, and check their clocks."
        )
    if reply.status in (404, 503):
        raise FunctionsDown(
            f"functions.url answered HTTP {reply.status}. Is `rflow functions` running there?"
        )
    is_ours = reply.headers.get("webhook-id") == f"{message_id}-reply"
    if not is_ours or signing.why_unsigned(
        signer, reply.headers, reply.text.encode("utf-8", "surrogateescape")
    ):
        raise ReplyLost(f"functions.url answered HTTP {reply.status}, without its signature")
    return exact_json.loads_untrusted(reply.text)


@lru_cache(maxsize=16)
def _url(base: str, path: str) -> URL:
    return URL(base.rstrip("/") + path)
