"""`http_call`: at least once, under a stable Idempotency-Key."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from rflow_engine.runs.failures import ErrorKind
from rflow_executor.effects.http import Reply, ReplyTooLarge, Request
from rflow_executor.runner.attempt import Attempt, Done, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_project.actions.http_call import HttpCall
from rflow_project.expressions import templates
from rflow_project.expressions.values import to_text
from rflow_runtime.secrets import redact_text
from rflow_values import exact_json
from rflow_values.errors import BadValue, shown
from rflow_values.headers import HEADER_NAME
from rflow_values.http import connection_failure, is_transient, retry_after

_FORM = "application/x-www-form-urlencoded"
_UNSAFE_IN_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_LONGEST_CACHED = 2000  # an event can make a URL of any length, and the cache must stay small
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.InvalidURL)


async def perform(attempt: Attempt, call: HttpCall) -> Done:
    url = _url(attempt, call)
    headers = _headers(attempt, call)
    body = _body(attempt, call, headers)
    # The path and query may hold a secret.
    what = f"{call.verb} {url.host_port_subcomponent}"
    try:
        reply = await attempt.effects.fetch(
            Request(attempt.key, call.verb, url, headers, body, attempt.call_timeout)
        )
    except ReplyTooLarge:
        raise StepFailed(
            ErrorKind.HTTP,
            (f"{what}: the reply is past the limit of 5 MB"),
            may_have_acted=not call.only_reads,
        ) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        kind = ErrorKind.TIMEOUT if isinstance(error, TimeoutError) else ErrorKind.HTTP
        acted = not call.only_reads and not isinstance(error, _NEVER_SENT)
        raise StepFailed(
            kind, f"{what}: {connection_failure(error)}", Retryable.BY_DEFAULT, may_have_acted=acted
        ) from None
    if 200 <= reply.status < 300 or reply.status in call.accept_status:
        reply.headers.pop("set-cookie", None)
        return Done(
            {"status": reply.status, "headers": reply.headers, "body": _parsed(reply)}, may_hold_secrets=True
        )
    # A 409 to a repeated key means that the first request is still being served.
    transient = is_transient(reply.status)
    raise StepFailed(
        ErrorKind.HTTP,
        f"{what} answered {reply.status}: {redact_text(reply.text)[:500]}".rstrip(": "),
        Retryable.BY_DEFAULT if transient else Retryable.IF_ASKED if reply.status == 409 else Retryable.NEVER,
        after=retry_after(reply.headers.get("retry-after", "")),
        may_have_acted=not call.only_reads and reply.status in (502, 504),  # a gateway cannot know
    )


def _url(attempt: Attempt, call: HttpCall) -> URL:
    text = templates.render_url(call.url, attempt.scope).partition("#")[0]
    if query := _form(attempt.field(call, "query", _to_map)):
        text += ("&" if "?" in text else "?") + query
    return _checked_url(text) if len(text) <= _LONGEST_CACHED else _checked_url.__wrapped__(text)


@lru_cache(maxsize=1000)
def _checked_url(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text, encoded=True)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise BadValue("url: the value is not an http:// or https:// URL")


def _to_map(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadValue("expected a map of names and values")  # not quoted, since it may hold a secret
    return value


def _form(fields: dict[str, Any]) -> str:
    """The fields as a query string or a form's body. A list repeats its name, and null is left out."""
    return "&".join(
        f"{templates.percent_encode(name)}={templates.percent_encode(to_text(item))}"
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )


def _in_brackets(name: str, value: Any, *, is_nested: bool = False) -> Iterator[tuple[str, Any]]:
    """A form's field, with what is nested in it named as Stripe, Rails and PHP read it: `items[0][price]`."""
    if isinstance(value, list) and (is_nested or any(isinstance(item, dict | list) for item in value)):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _in_brackets(f"{name}[{key}]", member, is_nested=True)
    else:
        yield name, value


def _headers(attempt: Attempt, call: HttpCall) -> CIMultiDict[str]:
    # The IETF draft makes the key a quoted string.
    headers = CIMultiDict({"Idempotency-Key": f'"{attempt.idempotency_key}"'})
    if attempt.trace_headers:
        headers.update(attempt.trace_headers)
    for name, value in attempt.field(call, "headers", _to_map).items():
        if not HEADER_NAME.fullmatch(name):
            raise BadValue(f"headers: {shown(name)} cannot be a header's name")
        headers[name] = to_text(value).strip()
        if _UNSAFE_IN_HEADER.search(headers[name]):
            raise BadValue(
                f"headers.{name}: the value holds a line break or another character that no header can"
            )
    return headers


def _body(attempt: Attempt, call: HttpCall, headers: CIMultiDict[str]) -> bytes | None:
    """The request's body. It also sets the Content-Type, unless the step does."""
    if call.body is None:
        return None
    body = attempt.render(call.body)
    if isinstance(body, str):
        headers.setdefault("Content-Type", "text/plain; charset=utf-8")
        return body.encode("utf-8", "backslashreplace")
    if headers.setdefault("Content-Type", "application/json").lower().startswith(_FORM) and isinstance(
        body, dict
    ):
        return _form(
            dict(pair for name, value in body.items() for pair in _in_brackets(name, value))
        ).encode()
    return exact_json.dumps_outbound(body).encode()


def _parsed(reply: Reply) -> Any:
    """The reply's body: its JSON if it says that it is JSON, and otherwise its text."""
    if "json" in reply.headers.get("content-type", "").lower():
        with suppress(BadValue):
            return exact_json.loads_untrusted(reply.text)
    return reply.text


HANDLER = Handler(HttpCall, perform)
