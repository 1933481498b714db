"""Carrying JSON-RPC to one URL, over HTTP or a WebSocket."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp

from rflow_values.http import retry_after

_DEADLINE = 20
_HTTP_DEADLINE = aiohttp.ClientTimeout(total=_DEADLINE, sock_connect=5)
_MAX_REPLY_BYTES = 32_000_000
_TOO_LONG = {"error": {"message": "the reply is past the limit of 32 MB"}}
_PING_EVERY = 20
_MOST_IDLE_SOCKETS = 2
_IDS_A_REQUEST = 1000
FAILURES = (aiohttp.ClientError, OSError, ValueError)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: Any  # None unless it is JSON
    retry_after: float = 0


class Transport:
    """Its methods raise one of `FAILURES` when there is no reply. Those may quote the URL, which may be a secret."""

    def __init__(self, session: aiohttp.ClientSession, url: str, headers: Mapping[str, str]) -> None:
        self.is_socket = url.lower().startswith(("ws://", "wss://"))
        self._session = session
        self._url = url
        self._headers = headers
        self._first_ids = itertools.count(_IDS_A_REQUEST, _IDS_A_REQUEST)
        self._idle: list[aiohttp.ClientWebSocketResponse[bool]] = []

    async def exchange(self, payload: Any) -> Reply:
        return await (self._over_socket(payload) if self.is_socket else self._post(payload))

    async def new_heads(self) -> AsyncIterator[Any]:
        """Each header that the node announces, until the socket closes."""
        async with await self._connect(heartbeat=_PING_EVERY) as socket:
            await socket.send_json(
                {"jsonrpc": "2.0", "id": 0, "method": "eth_subscribe", "params": ["newHeads"]}
            )
            async for message in socket:
                match _parsed(message.data):
                    case {"params": {"result": header}}:
                        yield header
                    case {"error": _}:
                        return

    async def _post(self, payload: Any) -> Reply:
        body = bytearray()
        async with self._session.post(
            self._url, json=payload, headers=self._headers, timeout=_HTTP_DEADLINE, allow_redirects=False
        ) as response:
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _MAX_REPLY_BYTES:
                    return Reply(200, _TOO_LONG)
        return Reply(response.status, _parsed(body), retry_after(response.headers.get("Retry-After", "")))

    async def _over_socket(self, payload: Any) -> Reply:
        """A socket carries one request at a time, so that no reply can be taken for another's."""
        async with asyncio.timeout(_DEADLINE):
            while self._idle:
                with suppress(aiohttp.ClientError, ConnectionError):  # the server has closed it meanwhile
                    return await self._ask_on(self._idle.pop(), payload)
            try:
                return await self._ask_on(await self._connect(), payload)
            except aiohttp.WSServerHandshakeError as refusal:
                return Reply(refusal.status, None)

    async def _ask_on(self, socket: "aiohttp.ClientWebSocketResponse[bool]", payload: Any) -> Reply:
        """Each request has ids of its own on the socket, so that a stray frame cannot shift the answers."""
        is_kept = False
        first_id = next(self._first_ids)
        try:
            await socket.send_json(_renumbered(payload, first_id))
            while True:
                message = await socket.receive()
                if getattr(message.data, "code", None) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG:
                    return Reply(200, _TOO_LONG)
                if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                    raise aiohttp.ServerDisconnectedError
                if _answers(body := _renumbered(_parsed(message.data), -first_id)):
                    break
            if is_kept := len(self._idle) < _MOST_IDLE_SOCKETS:
                self._idle.append(socket)
            return Reply(200, body)
        finally:
            if not is_kept:
                await socket.close()

    async def _connect(self, heartbeat: float | None = None) -> "aiohttp.ClientWebSocketResponse[bool]":
        async with asyncio.timeout(_DEADLINE):
            return await self._session.ws_connect(
                self._url,
                headers=self._headers,
                heartbeat=heartbeat,
                max_msg_size=_MAX_REPLY_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )


def _parsed(body: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(body)
    return None


def _renumbered(body: Any, offset: int) -> Any:
    if isinstance(body, list):
        return [_renumbered(member, offset) for member in body]
    return (
        {**body, "id": body["id"] + offset}
        if isinstance(body, dict) and type(body.get("id")) is int
        else body
    )


def _answers(body: Any) -> bool:
    """Whether a frame, renumbered from 0, is for the request that is open. An error for a whole batch has no id."""
    match body:
        case [first, *_]:
            return _answers(first)
        case {"id": int(number)}:
            return 0 <= number < _IDS_A_REQUEST
    return isinstance(body, dict) and "error" in body
