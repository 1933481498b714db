"""Fetching every log of a block range, and giving each an identity that outlives a reorg."""

import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.errors import ChainError, Meaning, NodeError, RateLimited
from rflow_chain.node import Node
from rflow_chain.records import Header, Log

# A lagging backend answers a range that it lacks with nothing, but a block hash that it lacks with an
# error. So blocks this close to the head are asked for by hash.
NEAR_HEAD = 64
_FIRST_SPAN = 100
_MAX_SPAN = 10_000
_COMFORTABLE_LOGS = 2000
_SUCCESSES_BEFORE_GROWING = 4


# Some providers cut a reply at such a count, and say nothing.
_ROUND_COUNTS = (100, 1000, 2000, 5000, 10_000, 20_000)
# Past this, providers refuse the filter, so logs of any address are fetched and sifted here.
_MOST_ADDRESSES = 500
Headers = Callable[[range], Awaitable[list[Header]]]


@dataclass(frozen=True, slots=True)
class Page:
    last_block: int
    logs: list[tuple[str, Log]]  # each with its identity, in the chain's order


@dataclass(frozen=True)
class Wanted:
    addresses: Collection[str]
    topics: Collection[str]

    @cached_property
    def as_filter(self) -> dict[str, Any]:
        narrow = {"address": sorted(self.addresses)} if len(self.addresses) <= _MOST_ADDRESSES else {}
        return {**narrow, "topics": [sorted(self.topics)]}

    def sift(self, logs: Iterable[Log]) -> list[Log]:
        return [
            log
            for log in logs
            if log.address in self.addresses and log.topics and log.topics[0] in self.topics
        ]

    def may_be_in(self, header: Header) -> bool:
        return all(
            any(_bloom_bits(value) & ~header.bloom == 0 for value in values)
            for values in (self.topics, self.addresses)
        )


@lru_cache(maxsize=20_000)
def _bloom_bits(value: str) -> int:
    digest = keccak(hexstr=value)
    return sum({1 << (int.from_bytes(digest[n : n + 2]) % 2048) for n in (0, 2, 4)})


class LogReader:
    """Reads a page at a time, and learns how wide a range the node allows."""

    def __init__(self) -> None:
        self._span = _FIRST_SPAN
        self._successes = 0

    async def read(
        self, node: Node, headers: Headers, wanted: Wanted, first: int, last: int, head: int
    ) -> Page:
        """The logs of one or more blocks, from `first` up to `last` at most."""
        if not wanted.addresses:
            return Page(last, [])
        if first > head - NEAR_HEAD:
            return Page(
                last,
                identify(
                    node.rpc.chain_id, await _by_hash(node, wanted, await headers(range(first, last + 1)))
                ),
            )
        while True:
            last = min(last, head - NEAR_HEAD, first + self._span - 1)
            logs = await self._by_range(node, wanted, first, last)
            if logs is None and first == last:
                logs = await _by_hash(node, wanted, await headers(range(first, last + 1)))
            if logs is not None:
                self._adapt(len(logs))
                return Page(last, identify(node.rpc.chain_id, wanted.sift(logs)))

    async def _by_range(self, node: Node, wanted: Wanted, first: int, last: int) -> list[Log] | None:
        """None if a narrower range must be tried."""
        span = self._span
        self._span = max((last - first + 1) // 2, 1)  # it stays so if the node times out
        log_filter = {**wanted.as_filter, "fromBlock": hex(first), "toBlock": hex(last)}
        try:
            # In one batch, so that the backend which answers also shows that it has the whole range.
            logs, end = await node.rpc.each(
                [("eth_getLogs", [log_filter]), ("eth_getBlockByNumber", [hex(last), False])]
            )
        except RateLimited:
            self._span = span
            raise
        if isinstance(logs, NodeError) and logs.meaning == Meaning.BEHIND:
            self._span = span
            raise logs
        if isinstance(logs, NodeError) or (isinstance(logs, list) and len(logs) in _ROUND_COUNTS):
            self._successes = 0
            return None
        self._span = span
        node.parse(Header.parse, end)
        return node.parse_logs(logs)

    def _adapt(self, found: int) -> None:
        self._successes += 1
        if found > _COMFORTABLE_LOGS:
            self._span = max(self._span // 2, 1)
        elif self._successes >= _SUCCESSES_BEFORE_GROWING and found < _COMFORTABLE_LOGS // 2:
            self._span = min(self._span * 2, _MAX_SPAN)
            self._successes = 0


async def _by_hash(node: Node, wanted: Wanted, headers: list[Header]) -> list[Log]:
    replies = await node.rpc.each(
        [("eth_getLogs", [{**wanted.as_filter, "blockHash": header.hash}]) for header in headers]
    )
    logs: list[Log] = []
    for header, reply in zip(headers, replies, strict=True):
        found = None if isinstance(reply, NodeError) else node.parse_logs(reply)
        # A bloom has false positives, so it is only a reason to look at the receipts too.
        is_suspect = found is None or len(found) in _ROUND_COUNTS or (not found and wanted.may_be_in(header))
        whole = await node.block_logs(header) if is_suspect else None
        if whole or (whole is not None and not wanted.may_be_in(header)):
            found = max(wanted.sift(whole), found or [], key=len)
        if found is None:
            raise reply
        if any(log.block_hash != header.hash for log in found):
            raise ChainError(
                f"network {node.rpc.network}: the node gave logs of another block than it was asked for"
            )
        logs += wanted.sift(found)
    return logs


def payload_digest(log: Log) -> str:
    """Tells whether a log that was mined again says the same. It is stored."""
    return hashlib.sha256("".join(log.topics).encode() + log.data).hexdigest()[:32]


async def find_again(node: Node, identities: Collection[str]) -> dict[str, Log]:
    """Those of these logs that the node has now, in whatever block."""
    origins = {identity.split(":")[1] for identity in identities}
    receipts = await node.receipts([origin for origin in origins if origin.startswith("0x")], or_raise=True)
    batches = [receipt.logs for receipt in receipts.values()]
    for origin in origins:
        if origin.startswith("block-"):
            with suppress(ChainError):  # the chain may be shorter now
                batches.append(tuple(await node.block_logs(await node.header(int(origin[6:]))) or ()))
    return {
        identity: log
        for logs in batches
        for identity, log in identify(node.rpc.chain_id, list(logs))
        if identity in identities
    }


def identify(chain_id: int, logs: list[Log]) -> list[tuple[str, Log]]:
    """Identities are stored as trigger keys, so their form must never change.

    Block hash, block number and log index all change when a transaction is mined again. Its hash and
    the log's place among those with the same address and first topic do not.
    """
    by_position = {(log.block_number, log.tx_index, log.log_index): log for log in logs if log.topics}
    seen: Counter[str] = Counter()
    identified = []
    for _, log in sorted(by_position.items()):
        # Some chains emit system logs under a zero transaction hash.
        origin = log.tx_hash if int(log.tx_hash, 16) else f"block-{log.block_number}"
        family = f"{chain_id}:{origin}:{log.address.lower()}:{log.topics[0]}"
        identified.append((f"{family}:{seen[family]}", log))
        seen[family] += 1
    return identified
