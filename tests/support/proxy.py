"""A JSON-RPC proxy in front of anvil, which misbehaves as real nodes do."""

import asyncio
import inspect
import json
from collections import Counter
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

from tests.support.sink import serving


class Refusal(Exception):
    """Raised by a rule, to answer with an error."""

    def __init__(self, message, code=-32000, data=None, status=200):
        self.error, self.status = (
            {"code": code, "message": message, **({"data": data} if data else {})},
            status,
        )

    def reply(self, call_id):
        return {"jsonrpc": "2.0", "id": call_id, "error": self.error}, self.status


class Hangup(Exception):
    """Raised by a rule, to drop the connection."""


class Proxy:
    """A rule takes a method's parameters, and gives its result. "*" is the rule for all others."""

    def __init__(self, upstream, session):
        self.url, self.rules, self.calls, self.takes_batches = "", {}, Counter(), True
        self.bytes_sent = 0
        self.upstream, self._session = upstream, session

    async def ask(self, method, *params):
        """The real node."""
        async with self._session.post(
            self.upstream, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        ) as response:
            reply = await response.json()
        if "error" in reply:
            raise Refusal(reply["error"]["message"], reply["error"]["code"], reply["error"].get("data"))
        return reply["result"]

    def refuse(self, method, *arguments, **options):
        def rule(*_):
            raise Refusal(*arguments, **options)

        self.rules[method] = rule

    def rewrite(self, method, change):
        async def rule(*params):
            result = await self.ask(method, *params)
            return result if result is None else change(result)

        self.rules[method] = rule

    @asynccontextmanager
    async def holding(self, method):
        """Keeps back each answer that is not empty, and gives an event that is set once one is kept."""
        held, released = asyncio.Event(), asyncio.Event()

        async def rule(*params):
            if result := await self.ask(method, *params):
                held.set()
                await released.wait()
            return result

        self.rules[method] = rule
        try:
            yield held
        finally:
            del self.rules[method]
            released.set()

    async def handle(self, request):
        try:
            body, status = await self.answer(json.loads(await request.read()))
        except Hangup:
            if request.transport:
                request.transport.abort()
            return web.Response()
        text = body if isinstance(body, str) else json.dumps(body)
        self.bytes_sent += len(text)
        return web.Response(text=text, status=status, content_type="application/json")

    async def answer(self, payload):
        """The body and the status of the reply to a call or a batch."""
        if isinstance(payload, list) and not self.takes_batches:
            return Refusal("no batches here", -32600).reply(None)
        answers = [
            await self.answer_one(call) for call in (payload if isinstance(payload, list) else [payload])
        ]
        replies = [reply for reply, _ in answers]
        return replies if isinstance(payload, list) else replies[0], max(status for _, status in answers)

    async def answer_one(self, call):
        self.calls[call["method"]] += 1
        try:
            return {
                "jsonrpc": "2.0",
                "id": call["id"],
                "result": await self.result_of(call["method"], call["params"]),
            }, 200
        except Refusal as refusal:
            return refusal.reply(call["id"])

    async def result_of(self, method, params):
        rule = self.rules.get(method) or self.rules.get("*")
        result = rule(*params) if rule else self.ask(method, *params)
        return await result if inspect.isawaitable(result) else result


@asynccontextmanager
async def proxying(upstream, kind=Proxy):
    async with aiohttp.ClientSession() as session:
        proxy = kind(upstream, session)
        async with serving(proxy.handle) as proxy.url:
            yield proxy
