"""JSON-RPC with one URL: its chain-id check, and learning its rate and its batch size from what it refuses."""

import asyncio
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rflow_chain.errors import Meaning, NodeError, RateLimited, RpcUnreachable, WrongChain, throttling_message
from rflow_chain.rpc.pacing import Pacer
from rflow_chain.rpc.transport import FAILURES, Reply, Transport
from rflow_values.http import connection_failure

Request = tuple[str, list[Any]]
BATCH_SIZE = 100
_URGENT = ("eth_sendRawTransaction", "eth_getTransactionReceipt")
# No working node has a reason to refuse these, so its wording for one of them is that of a limit.
_ALWAYS_ANSWERED: tuple[Request, ...] = (
    ("eth_chainId", []),
    ("eth_blockNumber", []),
    ("eth_getBlockByNumber", ["latest", False]),
)
_WORDING_HOLDS_FOR = 60.0
_LATELY = 3.0  # a refusal this soon after an answer is a limit, and no outage
_GROW_BATCH_EVERY = 60.0
_BATCHES_GIVEN_THE_BENEFIT = 2


def is_throttled(result: Any) -> bool:
    return isinstance(result, NodeError) and result.meaning == Meaning.RATE_LIMITED


def _wording(error: NodeError) -> str:
    return re.sub(r"\d+", "", error.reply)


@dataclass(eq=False)
class Endpoint:
    transport: Transport = field(repr=False)
    network: str
    chain_id: int
    label: str  # stands for the URL in messages, since a URL may hold an API key
    max_batch: int = BATCH_SIZE
    rate_limit: int | None = None  # for all processes together
    pacer: Pacer = field(default_factory=Pacer)
    is_verified: bool = False
    _batch_size: int = BATCH_SIZE
    _batch_set_at: float = -math.inf
    _batches_refused: int = 0  # in a row
    _answered_at: float = -math.inf
    _limit_wordings: dict[str, float] = field(default_factory=dict)  # when each was last seen

    @property
    def batch_size(self) -> int:
        """The most calls that it is known to take in one request."""
        return min(self._batch_size, self.max_batch)

    async def ask(self, requests: Sequence[Request]) -> list[Any]:
        """For each request its result or its NodeError. Raises if the endpoint itself is at fault.

        From the first call that is refused for its rate on, each has an error that `is_throttled` knows.
        """
        try:
            if not self.is_verified and not self.pacer.rest_left:
                await self.verify()
            return await self._ask(requests)
        except RateLimited:
            return [self._throttled(method) for method, _ in requests]
        except RpcUnreachable:
            self.is_verified = False  # whatever answers there next may be another chain
            raise

    async def verify(self) -> None:
        """Raises unless it serves the project's chain."""
        (answer,) = await self._ask([("eth_chainId", [])])
        if is_throttled(answer):
            raise RateLimited(throttling_message(self.network, self.label))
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
        self._batch_size = BATCH_SIZE

    async def _ask(self, requests: Sequence[Request]) -> list[Any]:
        if self._batch_size < BATCH_SIZE and time.monotonic() - self._batch_set_at > _GROW_BATCH_EVERY:
            self._set_batch_size(self._batch_size + max(self._batch_size // 2, 1))
        results: list[Any] = []
        while len(results) < len(requests) and not self.pacer.rest_left:
            size = int(min(self.batch_size, self.pacer.batch_limit))
            part = requests[len(results) : len(results) + size]
            if (answers := await self._exchange(part)) is None:
                self._set_batch_size(len(part) // 2)
            else:
                results += answers
        return results + [self._throttled(method) for method, _ in requests[len(results) :]]

    def _set_batch_size(self, size: int) -> None:
        self._batch_size = min(size, BATCH_SIZE)
        self._batch_set_at = time.monotonic()

    async def _exchange(self, part: Sequence[Request]) -> list[Any] | None:
        """The answers to one request, or None if it holds too many calls."""
        if wait := self.pacer.reserve(len(part), is_urgent=part[0][0] in _URGENT):
            await asyncio.sleep(wait)
        calls = [
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, params) in enumerate(part)
        ]
        try:
            reply = await self.transport.exchange(calls if len(calls) > 1 else calls[0])
        except FAILURES as error:
            raise self._unreachable(connection_failure(error)) from None
        answers = self._answers(part, reply)
        if (
            answers is None
            or await self._refuses_batches(part, answers)
            or self._limits_batches(answers, reply)
        ):
            return None
        answers = self._with_limit_learned(part, answers)
        self.pacer.note(len(part), len(part) - sum(map(is_throttled, answers)), reply.retry_after)
        if not all(isinstance(answer, NodeError) for answer in answers):
            self._answered_at = time.monotonic()
        return answers

    def _answers(self, part: Sequence[Request], reply: Reply) -> list[Any] | None:
        body = reply.body
        is_for_each = isinstance(body, list) and len(body) == len(part) > 1
        # nginx limits a rate with 503.
        if reply.status == 429 or (reply.status == 503 and self._has_answered_lately):
            members = (
                {member.get("id"): member for member in body if isinstance(member, dict)}
                if is_for_each
                else {}
            )
            return [
                members[number]["result"] if "result" in members.get(number, ()) else self._throttled(method)
                for number, (method, _) in enumerate(part)
            ]
        if reply.status in (401, 502, 503, 504):
            raise self._no_result(reply)
        if is_for_each:
            members = {member.get("id"): member for member in body if isinstance(member, dict)}
            return [self._result(request, members.get(number)) for number, request in enumerate(part)]
        has_error = isinstance(body, dict) and bool(body.get("error"))
        if len(part) > 1:
            is_limit = has_error and is_throttled(self._result(("a batch", []), body))
            return [self._throttled(method) for method, _ in part] if is_limit else None
        if has_error or (isinstance(body, dict) and "result" in body):
            return [self._result(part[0], body)]
        if reply.status in (400, 413) or (reply.status in (403, 405) and self._has_answered_lately):
            return [self._result(part[0], {"error": {"message": f"HTTP {reply.status}"}})]
        raise self._no_result(reply)

    async def _refuses_batches(self, part: Sequence[Request], answers: Sequence[Any]) -> bool:
        """Whether one error for every call is about the batch, as dRPC's is. If its words do not say, one call will."""
        first = answers[0]
        if len(part) == 1 or not isinstance(first, NodeError):
            return False
        if not all(isinstance(answer, NodeError) and answer.reply == first.reply for answer in answers):
            return False
        if first.meaning != Meaning.OTHER:
            return first.meaning == Meaning.BATCH_TOO_LARGE
        (alone,) = await self._exchange(part[:1]) or [first]
        return not isinstance(alone, NodeError)

    def _limits_batches(self, answers: Sequence[Any], reply: Reply) -> bool:
        """Whether batch after batch is refused in the words of a rate limit, but as a batch."""
        if len(answers) > 1:
            is_refused = all(map(is_throttled, answers)) and "batch" in str(reply.body).lower()
            self._batches_refused = self._batches_refused + 1 if is_refused else 0
        return len(answers) > 1 and self._batches_refused > _BATCHES_GIVEN_THE_BENEFIT

    def _with_limit_learned(self, part: Sequence[Request], answers: list[Any]) -> list[Any]:
        """The answers, where an unknown error for a block counts as a limit if the block before it was given."""
        for place in range(1, len(part)):
            is_next_block = part[place - 1][0] == part[place][0] == "eth_getBlockByNumber" and part[place][1][
                0
            ].startswith("0x")
            error = answers[place]
            if (
                is_next_block
                and isinstance(answers[place - 1], dict)
                and isinstance(error, NodeError)
                and error.meaning == Meaning.OTHER
            ):
                self._limit_wordings[_wording(error)] = time.monotonic()
                return [
                    self._throttled(request[0])
                    if isinstance(answer, NodeError) and self._is_worded_as_a_limit(request, answer)
                    else answer
                    for request, answer in zip(part, answers, strict=True)
                ]
        return answers

    def _result(self, request: Request, reply: Any) -> Any:
        if not isinstance(reply, dict) or not (reply.get("error") or "result" in reply):
            raise self._unreachable("its reply is not JSON-RPC")
        if not reply.get("error"):
            return reply["result"]
        error = NodeError(self.network, request[0], reply["error"])
        if error.meaning == Meaning.UNAVAILABLE:
            raise self._unreachable(error.reply)
        return self._throttled(request[0]) if self._is_worded_as_a_limit(request, error) else error

    def _is_worded_as_a_limit(self, request: Request, error: NodeError) -> bool:
        if error.meaning != Meaning.OTHER:
            return False
        wording = _wording(error)
        now = time.monotonic()
        self._limit_wordings = {
            known: seen_at
            for known, seen_at in self._limit_wordings.items()
            if now - seen_at < _WORDING_HOLDS_FOR
        }
        if request in _ALWAYS_ANSWERED:
            if self._has_answered_lately:
                self._limit_wordings[wording] = now
            return self._has_answered_lately
        return wording in self._limit_wordings

    @property
    def _has_answered_lately(self) -> bool:
        return time.monotonic() - self._answered_at < _LATELY

    def _throttled(self, method: str) -> NodeError:
        return NodeError(
            self.network, method, {"code": 429, "message": "it is limiting the rate of requests"}
        )

    def _no_result(self, reply: Reply) -> RpcUnreachable:
        return self._unreachable(f"it answered HTTP {reply.status} and no result")

    def _unreachable(self, why: str) -> RpcUnreachable:
        return RpcUnreachable(f"network {self.network}: cannot reach RPC {self.label}: {why}.")
