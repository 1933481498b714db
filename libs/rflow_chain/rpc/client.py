"""A network's endpoints as one: failover, second opinions, and leaving one that lags."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rflow_chain.errors import ChainError, Meaning, NodeError, RateLimited, RpcUnreachable, throttling_message
from rflow_chain.rpc.endpoint import BATCH_SIZE, Endpoint, Request, is_throttled

_COMPARE_EVERY = 5.0
_BACKUP_DEADLINE = 2.0
_LONGEST_REST = 5.0
_PATIENCE = 15.0  # with no call answered
_TRIES_OF_A_BALANCER = 3


@dataclass(frozen=True)
class Meter:
    requests: Callable[[int], None]
    errors: Callable[[int], None]
    throttled: Callable[[int], None]


class Rpc:
    def __init__(self, endpoints: Sequence[Endpoint], meter: Meter) -> None:
        self.network = endpoints[0].network
        self.chain_id = endpoints[0].chain_id
        self.meter = meter
        self._endpoints = list(endpoints)
        self._preferred = self._endpoints[0]
        self._compared_at = 0.0
        self._best_height = 0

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
        """For each request its result or its NodeError. They reach the node in order, unless it refuses some."""
        results: list[Any] = []
        for start in range(0, len(requests), BATCH_SIZE):
            results += await self._until_answered(requests[start : start + BATCH_SIZE])
        return results

    async def together(self, first: Request, second: Request) -> list[Any]:
        """The answers to two calls that one backend gave in one batch, if the endpoint takes batches."""
        deadline = time.monotonic() + _PATIENCE
        while any(map(is_throttled, answers := await self._ask_any([first, second]))):
            await self._rest(deadline)
        return answers

    @property
    def endpoints(self) -> list[Endpoint]:
        """In the order in which they are asked."""
        return sorted(self._endpoints, key=lambda endpoint: endpoint is not self._preferred)

    async def _until_answered(self, requests: Sequence[Request]) -> list[Any]:
        """Keeps each answer that has come, and asks again for the calls that met a limit or a backend that lags."""
        results = await self._ask_any(requests)
        deadline = time.monotonic() + _PATIENCE
        tries = 1
        while True:
            if wanted := [place for place, result in enumerate(results) if is_throttled(result)]:
                await self._rest(deadline)
            elif tries < _TRIES_OF_A_BALANCER:
                tries += 1
                wanted = [
                    place for place, result in enumerate(results) if _is_behind(requests[place], result)
                ]
            if not wanted:
                return results
            answers = await self._ask_any([requests[place] for place in wanted])
            for place, answer in zip(wanted, answers, strict=True):
                results[place] = answer
            if not all(map(is_throttled, answers)):
                deadline = time.monotonic() + _PATIENCE

    async def _rest(self, deadline: float) -> None:
        """Waits until an endpoint that has throttled us may be asked again. Raises if that is too long."""
        resting = [endpoint for endpoint in self._endpoints if endpoint.pacer.is_throttled]
        wait = min((endpoint.pacer.rest_left for endpoint in resting), default=0)
        if wait > _LONGEST_REST or time.monotonic() + wait > deadline:
            raise RateLimited(
                " ".join(throttling_message(self.network, endpoint.label) for endpoint in resting)
            )
        await asyncio.sleep(wait + 0.001)

    async def tell_backups(self, requests: Sequence[Request]) -> None:
        await asyncio.gather(
            *(
                self._try(endpoint, requests)
                for endpoint in self._endpoints
                if endpoint is not self._preferred
            )
        )

    async def leave_laggard(self) -> None:
        """Prefers the first endpoint that has reached what the best one had a little while ago."""
        if len(self._endpoints) == 1 or time.monotonic() - self._compared_at < _COMPARE_EVERY:
            return
        self._compared_at = time.monotonic()
        heights = []
        for reply in await asyncio.gather(
            *(self._try(endpoint, [("eth_blockNumber", [])]) for endpoint in self._endpoints)
        ):
            try:
                heights.append(int(reply[0], 16))
            except (IndexError, TypeError, ValueError):
                heights.append(-1)
        if max(heights) >= 0:
            needed = min(self._best_height, max(heights))
            self._best_height = max(heights)
            self._preferred = next(
                end for end, height in zip(self._endpoints, heights, strict=True) if height >= needed
            )

    async def check_endpoints(self) -> list[ChainError]:
        """What is wrong with each endpoint, backups included."""
        problems = []
        for endpoint in self._endpoints:
            try:
                await endpoint.verify()
            except ChainError as error:
                problems.append(error)
        return problems

    async def _try(
        self, endpoint: Endpoint, requests: Sequence[Request], deadline: float | None = _BACKUP_DEADLINE
    ) -> list[Any]:
        with suppress(ChainError, TimeoutError):
            async with asyncio.timeout(deadline):
                return await self._ask(endpoint, requests)
        return []

    async def _ask_any(self, requests: Sequence[Request]) -> list[Any]:
        """The answers of the first endpoint that can give them. A refusal says nothing of an endpoint's health."""
        results: dict[int, Any] = {}
        failures: dict[int, ChainError] = {}
        wanted = list(range(len(requests)))
        for endpoint in self.endpoints:
            asked = [requests[n] for n in wanted]
            if not all(map(is_throttled, results.values())):
                # A missing receipt is routine, and must not wait long on a backup that hangs.
                is_routine = all(results[n] is None for n in wanted)
                answers = await self._try(endpoint, asked, _BACKUP_DEADLINE if is_routine else None)
            else:
                try:
                    answers = await self._ask(endpoint, asked)
                except ChainError as error:
                    failures[self._endpoints.index(endpoint)] = error
                    self.meter.errors(len(asked))
                    continue
                if not all(map(is_throttled, answers)):
                    self._preferred = endpoint
            for n, answer in zip(wanted, answers, strict=False):
                if n not in results or not (answer is None or is_throttled(answer)):
                    results[n] = answer
            wanted = [n for n in wanted if _is_no_answer(requests[n][0], results[n])]
            self.meter.errors(sum(results[n] is not None and not is_throttled(results[n]) for n in wanted))
            if not wanted:
                break
        if results:
            return [results[n] for n in range(len(requests))]
        errors = [error for _, error in sorted(failures.items())]
        raise errors[0] if len(errors) == 1 else RpcUnreachable(" ".join(map(str, errors)))

    async def _ask(self, endpoint: Endpoint, requests: Sequence[Request]) -> list[Any]:
        self.meter.requests(len(requests))
        answers = await endpoint.ask(requests)
        self.meter.throttled(sum(map(is_throttled, answers)))
        return answers


def _is_behind(request: Request, result: Any) -> bool:
    """Whether the backend lacks a block, which another one behind the same URL may have."""
    method, params = request
    if isinstance(result, NodeError):
        return result.meaning == Meaning.BEHIND and method != "eth_sendRawTransaction"
    return result is None and method == "eth_getBlockByNumber" and params[0].startswith("0x")


def _is_no_answer(method: str, result: Any) -> bool:
    if is_throttled(result):
        return True
    if isinstance(result, NodeError):
        return method != "eth_sendRawTransaction" and result.meaning not in (
            Meaning.REVERTED,
            Meaning.NO_FUNDS,
        )
    return result is None and method in ("eth_getBlockByNumber", "eth_getTransactionReceipt")
