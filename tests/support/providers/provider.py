"""A proxy that takes on the habits of providers and clients. Each habit keeps its own state over time."""

import asyncio
import json
from functools import partial

from aiohttp import web

from tests.support.proxy import Proxy, Refusal


class Habit:
    """`go_on` is the rest of the provider."""

    async def on_request(self, payload, go_on):
        """The body and the status for a call or a batch."""
        return await go_on(payload)

    async def on_call(self, method, params, go_on):
        """One call's result. It may raise a Refusal."""
        return await go_on(method, params)


class Provider(Proxy):
    """Its URL with ws:// is its WebSocket. `calls` counts the refused ones too, and `served` only the others."""

    def __init__(self, upstream, session):
        super().__init__(upstream, session)
        self.habits = []
        self.served = 0
        self.headers = {}
        self.announces = True

    @property
    def socket_url(self):
        return self.url.replace("http", "ws")

    async def handle(self, request):
        self.headers = request.headers
        socket = web.WebSocketResponse()
        if not socket.can_prepare(request):
            return await super().handle(request)
        await socket.prepare(request)
        async for message in socket:
            payload = json.loads(message.data)
            if isinstance(payload, dict) and payload["method"] == "eth_subscribe":
                await self._announce_heads(socket, payload)
            else:
                await socket.send_json((await self.answer(payload))[0])
        return socket

    async def _announce_heads(self, socket, payload):
        async with self._session.ws_connect(self.upstream) as upstream:
            await upstream.send_json(payload)

            async def relay():
                async for message in upstream:
                    if self.announces:
                        await socket.send_str(message.data)

            relaying = asyncio.create_task(relay())
            try:
                await socket.receive()
            finally:
                relaying.cancel()

    async def answer(self, payload):
        self.calls.update(call["method"] for call in (payload if isinstance(payload, list) else [payload]))
        go_on = super().answer
        for habit in reversed(self.habits):
            go_on = partial(habit.on_request, go_on=go_on)
        return await go_on(payload)

    async def answer_one(self, call):
        go_on = self._by_the_rules
        for habit in reversed(self.habits):
            go_on = partial(habit.on_call, go_on=go_on)
        try:
            return {
                "jsonrpc": "2.0",
                "id": call["id"],
                "result": await go_on(call["method"], call["params"]),
            }, 200
        except Refusal as refusal:
            return refusal.reply(call["id"])

    async def _by_the_rules(self, method, params):
        self.served += 1
        return await self.result_of(method, params)
