"""JSON-RPC with one URL: its chain-id check, its batch size, and resting it while it limits our rate."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from rflow_chain.errors import Meaning, NodeError, RateLimited, RpcUnreachable, WrongChain
from rflow_values.http import connection_failure, retry_after

Request = tuple[str, list[Any]]
BATCH_SIZE = 100
_DEADLINE = aiohttp.ClientTimeout(total=20, sock_connect=5)
_MAX_REPLY_BYTES = 32_000_000
_SHORTEST_REST = 0.5
_LONGEST_REST = 30.0


@dataclass
class Endpoint:
    session: aiohttp.ClientSession
    network: str
    chain_id: int
    label: str  # stands for the URL in messages, since a URL may hold an API key
    url: str = field(repr=False)
    is_verified: bool = False
    batch_size: int = BATCH_SIZE
    rests_until: float = 0
    _rest: float = 0

    async def ask(self, requests: Sequence[Request]) -> list[Any]:
        """For each request its result or its NodeError. Raises if the endpoint itself is at fault."""
        if time.monotonic() < self.rests_until:
            raise self._rate_limited()
        try:
            if not self.is_verified:
                await self.verify()
            results = await self._ask(requests)
        except RateLimited:
            raise
        except RpcUnreachable:
            self.is_verified = False  # whatever answers there next may be another chain
            raise
        self._rest /= 2
        return results

    async def verify(self) -> None:
        (answer,) = await self._ask([("eth_chainId", [])])
        try:
            served = int(answer, 16)
        except (TypeError, ValueError):
            raise self._unreachable(
                answer.reply if isinstance(answer, NodeError) else "it gave no chain id"
            ) from None
        if served != self.chain_id:
            raise WrongChain(
                f"network {self.network}: RPC {self.label} serves chain id {served}, but the project "
                f"says chain_id {self.chain_id}. Correct one of the two."
            )
        self.is_verified = True
        self.batch_size = BATCH_SIZE

    async def _ask(self, requests: Sequence[Request]) -> list[Any]:
        results: list[Any] = []
        while part := requests[len(results) : len(results) + self.batch_size]:
            calls = [
                {"jsonrpc": "2.0", "id": n, "method": method, "params": params}
                for n, (method, params) in enumerate(part)
            ]
            reply = await self._post(calls if len(calls) > 1 else calls[0])
            if len(calls) == 1:
                results.append(self._result(part[0][0], reply))
            elif isinstance(reply, list) and len(reply) == len(calls):
                by_id = {member.get("id"): member for member in reply if isinstance(member, dict)}
                results += [self._result(method, by_id.get(n)) for n, (method, _) in enumerate(part)]
            else:
                if isinstance(reply, dict) and reply.get("error"):
                    self._result("a batch", reply)  # it raises if this is about the rate, and not the size
                self.batch_size = len(calls) // 2
        return results

    def _result(self, method: str, reply: Any) -> Any:
        if isinstance(reply, dict) and reply.get("error"):
            error = NodeError(self.network, method, reply["error"])
            if error.meaning == Meaning.RATE_LIMITED:
                raise self._begin_rest(0)
            if error.meaning == Meaning.UNAVAILABLE:
                raise self._unreachable(error.reply)
            return error
        if not isinstance(reply, dict) or "result" not in reply:
            raise self._unreachable("its reply is not JSON-RPC")
        return reply["result"]

    async def _post(self, payload: Any) -> Any:
        body = bytearray()
        try:
            async with self.session.post(
                self.url, json=payload, timeout=_DEADLINE, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES:
                        return {"error": {"message": "the reply is past the limit of 32 MB"}}
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._unreachable(connection_failure(error)) from None
        if response.status == 429:
            raise self._begin_rest(retry_after(response.headers.get("Retry-After", "")))
        if response.status not in (401, 403, 502, 503, 504):
            try:
                return json.loads(body)
            except ValueError:
                if response.status in (400, 413):
                    return {"error": {"message": f"HTTP {response.status}"}}
        raise self._unreachable(f"it answered HTTP {response.status} and no result")

    def _begin_rest(self, asked: float) -> RateLimited:
        self._rest = min(max(self._rest * 2, _SHORTEST_REST, asked), _LONGEST_REST)
        self.rests_until = time.monotonic() + self._rest
        return self._rate_limited()

    def _rate_limited(self) -> RateLimited:
        return RateLimited(f"network {self.network}: RPC {self.label} is limiting the rate of requests.")

    def _unreachable(self, why: str) -> RpcUnreachable:
        return RpcUnreachable(f"network {self.network}: cannot reach RPC {self.label}: {why}.")
