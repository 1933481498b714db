"""JSON-RPC over a network's endpoints, with failover and a chain-id check."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from rflow_chain.errors import ChainError, NodeError, RpcUnreachable, WrongChain
from rflow_values.http import connection_failure

Request = tuple[str, list[Any]]

_DEADLINE = aiohttp.ClientTimeout(total=20, sock_connect=5)
_BATCH_SIZE = 100


@dataclass
class Endpoint:
    label: str  # stands for the URL in messages, since a URL may hold an API key
    url: str = field(repr=False)
    verified: bool = False
    takes_batches: bool = True


class Rpc:
    def __init__(
        self, session: aiohttp.ClientSession, network: str, chain_id: int, endpoints: Sequence[Endpoint]
    ) -> None:
        self.network, self.chain_id = network, chain_id
        self._session, self._endpoints = session, list(endpoints)
        self._preferred = 0

    async def call(self, method: str, *params: Any) -> Any:
        (result,) = await self.all([(method, list(params))])
        return result

    async def all(self, requests: Sequence[Request]) -> list[Any]:
        """Every result, or the first error."""
        results = await self.each(requests)
        for result in results:
            if isinstance(result, NodeError):
                raise result
        return results

    async def each(self, requests: Sequence[Request]) -> list[Any]:
        """For each request its result or its NodeError. They reach the node in the order given."""
        results: list[Any] = []
        for start in range(0, len(requests), _BATCH_SIZE):
            results += await self._ask_any(requests[start : start + _BATCH_SIZE])
        return results

    async def check_endpoints(self) -> list[ChainError]:
        """What is wrong with each endpoint, backups included."""
        problems = []
        for endpoint in self._endpoints:
            try:
                await self._verify(endpoint)
            except ChainError as error:
                problems.append(error)
        return problems

    async def _ask_any(self, requests: Sequence[Request]) -> list[Any]:
        failures: dict[int, ChainError] = {}
        first = self._preferred
        for offset in range(len(self._endpoints)):
            index = (first + offset) % len(self._endpoints)
            endpoint = self._endpoints[index]
            try:
                if not endpoint.verified:
                    await self._verify(endpoint)
                results = await self._ask(endpoint, requests)
            except ChainError as error:
                endpoint.verified = False  # whatever answers there next may be another chain
                failures[index] = error
            else:
                self._preferred = index
                return results
        errors = [error for _, error in sorted(failures.items())]
        raise errors[0] if len(errors) == 1 else RpcUnreachable(" ".join(map(str, errors)))

    async def _verify(self, endpoint: Endpoint) -> None:
        (answer,) = await self._ask(endpoint, [("eth_chainId", [])])
        if isinstance(answer, NodeError):
            raise answer
        try:
            served = int(answer, 16)
        except (TypeError, ValueError):
            raise self._unreachable(endpoint, "it gave no chain id") from None
        if served != self.chain_id:
            raise WrongChain(
                f"network {self.network}: RPC {endpoint.label} serves chain id {served}, but the project "
                f"says chain_id {self.chain_id}. Correct one of the two."
            )
        endpoint.verified = True

    async def _ask(self, endpoint: Endpoint, requests: Sequence[Request]) -> list[Any]:
        calls = [
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, params) in enumerate(requests)
        ]
        replies: Any = None
        if len(calls) > 1 and endpoint.takes_batches:
            replies = await self._post(endpoint, calls)
        if isinstance(replies, list) and len(replies) == len(calls):
            by_id = {reply.get("id"): reply for reply in replies if isinstance(reply, dict)}
            replies = [by_id.get(call["id"]) for call in calls]
        else:
            replies = [await self._post(endpoint, call) for call in calls]
            if len(calls) > 1 and not any(
                isinstance(reply, dict) and reply.get("error") for reply in replies
            ):
                endpoint.takes_batches = False
        return [self._result(endpoint, *pair) for pair in zip(requests, replies, strict=True)]

    def _result(self, endpoint: Endpoint, request: Request, reply: Any) -> Any:
        if isinstance(reply, dict) and reply.get("error"):
            return NodeError(self.network, request[0], reply["error"])
        if not isinstance(reply, dict) or "result" not in reply:
            raise self._unreachable(endpoint, "its reply is not JSON-RPC")
        return reply["result"]

    async def _post(self, endpoint: Endpoint, payload: Any) -> Any:
        try:
            async with self._session.post(
                endpoint.url, json=payload, timeout=_DEADLINE, allow_redirects=False
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._unreachable(endpoint, connection_failure(error)) from None
        if response.status not in (401, 403, 429, 502, 503, 504):
            try:
                return json.loads(body)
            except ValueError:
                pass
        raise self._unreachable(endpoint, f"it answered HTTP {response.status} and no result")

    def _unreachable(self, endpoint: Endpoint, why: str) -> RpcUnreachable:
        return RpcUnreachable(f"network {self.network}: cannot reach RPC {endpoint.label}: {why}.")
