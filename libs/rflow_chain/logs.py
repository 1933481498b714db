"""Fetching every log of a block range, and giving each an identity that outlives a reorg."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from rflow_chain.errors import ChainError, NodeError
from rflow_chain.node import Node
from rflow_chain.records import Log

# A lagging backend answers a range that it lacks with nothing, but a block hash that it lacks with an
# error. So blocks this close to the head are asked for by hash.
NEAR_HEAD = 64
_MAX_SPAN = 10_000
_COMFORTABLE_LOGS = 2000
_SUCCESSES_BEFORE_GROWING = 4


@dataclass(frozen=True, slots=True)
class Page:
    last_block: int
    logs: list[tuple[str, Log]]  # each with its identity, in the chain's order


class LogReader:
    """Reads a page at a time, and learns how wide a range the node allows."""

    def __init__(self) -> None:
        self._span = 1000
        self._successes = 0

    async def read(
        self,
        node: Node,
        addresses: Collection[str],
        topics: Collection[str],
        first: int,
        last: int,
        head: int,
    ) -> Page:
        """The logs of one or more blocks, from `first` up to `last` at most."""
        wanted = {"address": sorted(addresses), "topics": [sorted(topics)]}
        if first > head - NEAR_HEAD:
            headers = await node.headers(range(first, last + 1))
            if any(headers[n].parent_hash != headers[n - 1].hash for n in range(first + 1, last + 1)):
                raise ChainError(f"network {node.rpc.network}: the chain changed while it was being read")
            logs = await node.logs([{**wanted, "blockHash": header.hash} for header in headers.values()])
            return Page(last, identify(node.rpc.chain_id, logs))
        while True:
            last = min(last, head - NEAR_HEAD, first + self._span - 1)
            try:
                logs = await node.logs([{**wanted, "fromBlock": hex(first), "toBlock": hex(last)}])
            except NodeError:
                if last == first:
                    raise
                self._span, self._successes = (last - first + 1) // 2, 0
            else:
                self._adapt(len(logs))
                return Page(last, identify(node.rpc.chain_id, logs))

    def _adapt(self, found: int) -> None:
        self._successes += 1
        if found > _COMFORTABLE_LOGS:
            self._span = max(self._span // 2, 1)
        elif self._successes >= _SUCCESSES_BEFORE_GROWING:
            self._span, self._successes = min(self._span * 2, _MAX_SPAN), 0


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
