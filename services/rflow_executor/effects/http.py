"""One HTTP request and its reply."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from yarl import URL

MAX_REPLY_BYTES = 5_000_000


class ReplyTooLarge(Exception):
    pass


@dataclass(slots=True)
class Request:
    step_key: str
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes | None
    timeout: float


@dataclass(slots=True)
class Reply:
    status: int
    headers: dict[str, str]  # by lower-case name
    text: str


async def exchange(session: aiohttp.ClientSession, request: Request) -> Reply:
    """The reply to the request. Redirects are not followed."""
    content = bytearray()
    body = None if request.body is None else aiohttp.BytesPayload(request.body)
    async with (
        asyncio.timeout(request.timeout),
        session.request(
            request.method, request.url, headers=request.headers, data=body, allow_redirects=False
        ) as reply,
    ):
        while chunk := await reply.content.readany():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise ReplyTooLarge
    try:
        text = content.decode(reply.charset or "utf-8", "surrogateescape")
    except (LookupError, UnicodeError):  # the call has taken effect, so a wrong label must not fail it
        text = content.decode("utf-8", "surrogateescape")
    return Reply(reply.status, {name.lower(): value for name, value in reply.headers.items()}, text)
