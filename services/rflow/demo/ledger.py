"""The bookkeeping service that the demo's workflow calls."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web


@dataclass
class Ledger:
    url: str = ""
    entries: dict[str, Any] = field(default_factory=dict)


@asynccontextmanager
async def running_ledger() -> AsyncIterator[Ledger]:
    ledger = Ledger()

    async def book(request: web.Request) -> web.Response:
        # A call may come twice, but always under the same key.
        entry_id = request.headers["Idempotency-Key"].strip('"')
        ledger.entries[entry_id] = await request.json()
        return web.json_response({"id": entry_id}, status=201)

    async def strike(request: web.Request) -> web.Response:
        ledger.entries.pop(request.match_info["id"], None)
        return web.Response(status=204)

    app = web.Application()
    app.router.add_delete("/entries/{id}", strike)
    app.router.add_post("/entries", book)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        ledger.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield ledger
    finally:
        await runner.cleanup()
