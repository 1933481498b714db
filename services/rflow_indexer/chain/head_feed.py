"""New heads as a WebSocket endpoint announces them. It only spares polls: the follower goes on without it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from rflow_chain.errors import ChainError
from rflow_chain.node import Node
from rflow_chain.records import Header
from rflow_chain.rpc.endpoint import Endpoint
from rflow_chain.rpc.transport import FAILURES

_RECONNECT_AFTER = 5
_QUIET_AFTER = 30


class HeadFeed:
    def __init__(self, node: Node, on_head: Callable[[], None]) -> None:
        self.node = node
        self._on_head = on_head
        self._newest: tuple[Endpoint, Header] | None = None
        self._heard_at: float | None = None
        sockets = [endpoint for endpoint in node.rpc.endpoints if endpoint.transport.is_socket]
        self._task = asyncio.create_task(self._listen(sockets)) if sockets else None

    @property
    def is_live(self) -> bool:
        return self._heard_at is not None and time.monotonic() - self._heard_at < _QUIET_AFTER

    async def head(self) -> Header:
        """The head that was announced since the last call, if its endpoint is the one in use. Else it is asked for."""
        newest = self._newest
        self._newest = None
        await self.node.rpc.leave_laggard()
        if newest and newest[0] is self.node.rpc.endpoints[0] and newest[0].is_verified:
            return newest[1]
        return await self.node.head()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _listen(self, sockets: list[Endpoint]) -> None:
        while True:
            for endpoint in sockets:
                with suppress(ChainError, *FAILURES):
                    async for announced in endpoint.transport.new_heads():
                        self._newest = (endpoint, self.node.parse(Header.parse, announced))
                        self._heard_at = time.monotonic()
                        self._on_head()
                self._heard_at = None
                await asyncio.sleep(_RECONNECT_AFTER)
