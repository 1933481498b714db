"""A network's endpoints as one: failover, second opinions, and leaving one that lags."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rflow_chain.errors import ChainError, Meaning, NodeError, RateLimited, RpcUnreachable
from rflow_chain.rpc.endpoint import BATCH_SIZE, Endpoint, Request

_COMPARE_EVERY = 5.0
_BACKUP_DEADLINE = 2.0
_LONGEST_WAIT_FOR_RATE = 2.0


@dataclass(frozen=True)
class Meter:
    requests: Callable[[int], None]
    errors: Callable[[int], None]


class Rpc:
    def __init__(self, endpoints: Sequence[Endpoint], meter: Meter) -> None:
        self.network = endpoints[0].network
        self.chain_id = endpoints[0].chain_id
        self._endpoints = list(endpoints)
        self._meter = meter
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
        """For each request its result or its NodeError. They reach the node in the order given."""
        results: list[Any] = []
        for start in range(0, len(requests), BATCH_SIZE):
            part = requests[start : start + BATCH_SIZE]
            try:
                results += await self._ask_any(part)
            except RateLimited:
                wait = min(endpoint.rests_until for endpoint in self._endpoints) - time.monotonic()
                if wait > _LONGEST_WAIT_FOR_RATE:
                    raise
                await asyncio.sleep(wait + 0.01)
                results += await self._ask_any(part)
        return results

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
                self._meter.requests(len(requests))
                return await endpoint.ask(requests)
        return []

    async def _ask_any(self, requests: Sequence[Request]) -> list[Any]:
        """The answers of the first endpoint that can give them. A refusal says nothing of an endpoint's health."""
        results: dict[int, Any] = {}
        failures: dict[int, ChainError] = {}
        wanted = list(range(len(requests)))
        for place, endpoint in sorted(
            enumerate(self._endpoints), key=lambda pair: pair[1] is not self._preferred
        ):
            asked = [requests[n] for n in wanted]
            if results:
                # A missing receipt is routine, and must not wait long on a backup that hangs.
                is_routine = all(results[n] is None for n in wanted)
                answers = await self._try(endpoint, asked, _BACKUP_DEADLINE if is_routine else None)
            else:
                self._meter.requests(len(asked))
                try:
                    answers = await endpoint.ask(asked)
                    self._preferred = endpoint
                except ChainError as error:
                    failures[place] = error
                    self._meter.errors(len(asked))
                    continue
            results |= {
                n: answer
                for n, answer in zip(wanted, answers, strict=False)
                if n not in results or answer is not None
            }
            wanted = [n for n in wanted if _is_no_answer(requests[n][0], results[n])]
            self._meter.errors(sum(results[n] is not None for n in wanted))
            if not wanted:
                break
        if results:
            return [results[n] for n in range(len(requests))]
        errors = [error for _, error in sorted(failures.items())]
        kind = RateLimited if all(isinstance(error, RateLimited) for error in errors) else RpcUnreachable
        raise errors[0] if len(errors) == 1 else kind(" ".join(map(str, errors)))


def _is_no_answer(method: str, result: Any) -> bool:
    if isinstance(result, NodeError):
        return method != "eth_sendRawTransaction" and result.meaning not in (
            Meaning.REVERTED,
            Meaning.NO_FUNDS,
        )
    return result is None and method in ("eth_getBlockByNumber", "eth_getTransactionReceipt")
