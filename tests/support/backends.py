"""What a backend has: a client, a server for its functions, and an inbox for callbacks."""

from contextlib import AsyncExitStack

import pytest

from rflow.functions.server import serving
from rflow.local.ports import free_port
from rflow_sdk import AsyncClient, verify_callback
from tests.support.rig import TOKEN
from tests.support.waiting import until
from tests.support.webhooks import SECRET

CALLBACK = "{url: '${CALLBACK_URL}', secret: '${CALLBACK_SECRET}'}"
FUNCTIONS = {"functions": {"module": "jobs", "url": "${FUNCTIONS_URL}", "secret": "${FUNCTIONS_SECRET}"}}


class Backend:
    def __init__(self, rig, exits):
        self._rig = rig
        self._exits = exits
        self._port = free_port()
        rig.variables |= {
            "CALLBACK_URL": f"{rig.sink.url}/settled",
            "CALLBACK_SECRET": SECRET,
            "FUNCTIONS_URL": f"http://127.0.0.1:{self._port}",
            "FUNCTIONS_SECRET": "the-secret-of-the-functions",
        }

    def client(self, token=TOKEN):
        client = AsyncClient(self._rig.urls["admin"], token)
        self._exits.push_async_callback(client.close)
        return client

    async def serve(self, functions, secret="the-secret-of-the-functions"):
        await self._exits.enter_async_context(serving(functions, secret, "127.0.0.1", self._port))

    async def callbacks(self, count):
        """The first that many requests, once they have come."""
        await until(lambda: len(self._rig.sink.at("/settled")) >= count)
        return [verify_callback(each.body, each.headers, SECRET) for each in self._rig.sink.at("/settled")]

    async def told(self, count):
        return [(each.number, each.status, each.paid, each.final) for each in await self.callbacks(count)]


@pytest.fixture
async def backend(rig):
    async with AsyncExitStack() as exits:
        yield Backend(rig, exits)
        await rig.stop(*rig.services)
