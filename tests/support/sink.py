"""A loopback HTTP server that records what it is sent."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiohttp import web


@dataclass
class Received:
    method: str
    path: str
    target: str
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@asynccontextmanager
async def serving(handle):
    app = web.Application(client_max_size=2**26)
    app.router.add_route("*", "/{path:.*}", handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


class Sink:
    def __init__(self):
        self.url, self.received, self.handlers, self.default = "", [], {}, None

    async def handle(self, request):
        received = Received(
            request.method, request.path, request.raw_path, request.headers, await request.read()
        )
        self.received.append(received)
        handler = self.handlers.get(request.path, self.default)
        return await handler(received) if handler else web.json_response({"id": len(self.received)})

    def answer(self, path, *statuses, **options):
        """With each status in turn, and then with the last one."""
        left = list(statuses)

        async def handler(_):
            return web.Response(status=left.pop(0) if len(left) > 1 else left[0], **options)

        self.handlers[path] = handler

    def hold(self, path, release):
        async def handler(_):
            await release.wait()
            return web.json_response({})

        self.handlers[path] = handler

    def at(self, path):
        return [received for received in self.received if received.path == path]
