"""Fetching every wanted log of a block range, from nodes that limit, lag and prune."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from rflow_chain import history
from rflow_chain.errors import ChainError, ChainMoved, Meaning, MissingHistory, NodeError, RateLimited
from rflow_chain.log_filters import Wanted
from rflow_chain.log_identity import identify
from rflow_chain.node import Node
from rflow_chain.records import Header, Log

# A lagging backend answers a range that it lacks with nothing, but a block hash that it lacks with an
# error. So blocks this close to the head are asked for by hash, unless they come too fast for that.
NEAR_HEAD = 64
_HASHES_A_PAGE = 16
_FIRST_SPAN = 100
_MAX_SPAN = 10_000
_COMFORTABLE_LOGS = 2000
_PAGES_BEFORE_TRYING_MORE = 50
# Some providers cut a reply at such a count, and say nothing.
ROUND_COUNTS = (100, 1000, 2000, 5000, 10_000, 20_000)
_MOST_RECEIPTS_A_BLOCK = 8

Headers = Callable[[range], Awaitable[list[Header]]]


class _LacksReceipts(ChainError):
    """The block's bloom shows logs, and the node gives no receipt with any."""


@dataclass(frozen=True, slots=True)
class Page:
    last_block: int
    logs: list[tuple[str, Log]]  # each with its identity, in the chain's order


@dataclass(frozen=True, slots=True)
class Reading:
    """The chain that is being read."""

    node: Node
    headers: Headers  # of that chain, and not of another fork
    head: int
    is_fast: bool = False  # it makes more blocks than can be asked for one by one


class LogReader:
    """Reads a page at a time, and learns how wide a range is allowed."""

    def __init__(self) -> None:
        self._span = _FIRST_SPAN
        self._refused_span = _MAX_SPAN + 1
        self._pages_since_refusal = 0

    async def read(self, chain: Reading, filters: Sequence[Wanted], first: int, last: int) -> Page:
        """The logs of one or more blocks, from `first` up to `last` at most. It may hold more than was asked for."""
        if not filters:
            return Page(last, [])
        takes_ranges = chain.is_fast and last - first > 1 and chain.node.rpc.endpoints[0].batch_size > 1
        if first > chain.head - NEAR_HEAD and not takes_ranges:
            return await _near_head(chain, filters, first, min(last, first + _HASHES_A_PAGE - 1))
        while True:
            last = min(last, first + self._span - 1, last if takes_ranges else chain.head - NEAR_HEAD)
            try:
                logs = await _from_any_endpoint(chain, filters, first, last)
            except (RateLimited, ChainMoved, MissingHistory):
                raise
            except ChainError:  # it may have timed out on the range
                self._span = max((last - first + 1) // 2, 1)
                raise
            if logs is not None:
                self._widen(last - first + 1, len(logs))
                return Page(last, identify(chain.node.rpc.chain_id, logs))
            self._refused_span = last - first + 1
            self._pages_since_refusal = 0
            self._span = max(self._refused_span // 2, 1)
            if first == last:
                return await _by_hashes_from_any_endpoint(chain, filters, first, last)

    def _widen(self, span: int, found: int) -> None:
        """Moves halfway to the span that was refused. That is forgotten in time: it may have been crowded."""
        self._pages_since_refusal += 1
        if self._pages_since_refusal % _PAGES_BEFORE_TRYING_MORE == 0:
            self._refused_span = min(2 * self._refused_span, _MAX_SPAN + 1)
        if found > _COMFORTABLE_LOGS:
            self._span = max(span // 2, 1)
        elif span == self._span and found < _COMFORTABLE_LOGS // 2:
            self._span = max(span, min(2 * span, (span + self._refused_span) // 2))


async def _from_any_endpoint(
    chain: Reading, filters: Sequence[Wanted], first: int, last: int
) -> list[Log] | None:
    """The range's logs from the first endpoint that has them, or None if a narrower range must be tried."""
    failure = None
    is_refused = False
    for node in chain.node.each_endpoint():
        if history.is_known_to_lack(node, first):
            continue
        try:
            logs = await _from_endpoint(chain, node, filters, first, last)
        except MissingHistory:
            continue
        except ChainError as error:
            failure = failure or error
            continue
        if logs is not None:
            return logs
        is_refused = True
    if is_refused:
        return None
    raise failure or MissingHistory(chain.node.rpc.network, first)


async def _from_endpoint(
    chain: Reading, node: Node, filters: Sequence[Wanted], first: int, last: int
) -> list[Log] | None:
    batches = []
    for wanted in filters:
        found = await _by_range(chain, node, wanted, first, last)
        if found and wanted.narrowing:
            whole = await _with_siblings(node, wanted, found, last - first + 1)
            found = whole or await _by_range(chain, node, wanted.widened, first, last)
        if found is None:
            return None
        batches.append(found)
    logs = _each_once(batches)
    earliest = min((log.block_number for log in logs), default=last + 1)
    if not await history.has_logs(node, first, min(earliest - 1, chain.head - NEAR_HEAD), chain.head):
        raise MissingHistory(node.rpc.network, first)
    if logs:
        history.note_log(node, earliest, chain.head)
    return logs


async def _by_range(chain: Reading, node: Node, wanted: Wanted, first: int, last: int) -> list[Log] | None:
    # The backend that answers must show that it has the whole range, and near the head that it is on our fork.
    end = last if last <= chain.head - NEAR_HEAD else chain.head
    logs, block = await node.rpc.together(
        ("eth_getLogs", [{**wanted.as_filter, "fromBlock": hex(first), "toBlock": hex(last)}]),
        ("eth_getBlockByNumber", [hex(end), False]),
    )
    if end == chain.head:
        if node.rpc.endpoints[0].batch_size < 2:  # the two calls were parted, and may have met two backends
            raise ChainMoved(f"network {node.rpc.network}: the node takes no batches")
        (known,) = await chain.headers(range(end, end + 1))
        if not isinstance(block, dict) or node.parse(Header.parse, block).hash != known.hash:
            raise ChainMoved(
                f"network {node.rpc.network}: the node does not have the block that it gave as its head"
            )
    if isinstance(logs, NodeError) and first <= chain.head - NEAR_HEAD and history.says_it_is_pruned(logs):
        history.note_lack(node, first)
        raise MissingHistory(node.rpc.network, first)
    if isinstance(logs, NodeError) and logs.meaning == Meaning.BEHIND:
        raise logs
    if isinstance(logs, NodeError) or (isinstance(logs, list) and len(logs) in ROUND_COUNTS):
        return None
    node.parse(Header.parse, block)
    return wanted.sift(node.parse_logs(logs))


def _each_once(batches: Sequence[list[Log]]) -> list[Log]:
    """The logs that several filters found, with each transaction's logs of one event taken from one filter alone.

    A node may number a log in one way in a receipt, and in another in a reply to eth_getLogs.
    """
    if len(batches) == 1:
        return batches[0]
    finder: dict[tuple[object, ...], int] = {}
    return [
        log
        for number, batch in enumerate(batches)
        for log in batch
        if finder.setdefault((log.block_hash, log.tx_hash, log.address, log.topics[0]), number) == number
    ]


async def _near_head(chain: Reading, filters: Sequence[Wanted], first: int, last: int) -> Page:
    try:
        return await _by_hashes(chain, chain.node, filters, first, last)
    except _LacksReceipts:
        return await _by_hashes_from_any_endpoint(chain, filters, first, last)


async def _by_hashes_from_any_endpoint(
    chain: Reading, filters: Sequence[Wanted], first: int, last: int
) -> Page:
    """The page from the first endpoint that has it. The one that shows that it has old logs must give them too."""
    failure = None
    for node in chain.node.each_endpoint():
        try:
            if await history.has_logs(node, first, min(last, chain.head - NEAR_HEAD), chain.head):
                return await _by_hashes(chain, node, filters, first, last)
        except ChainError as error:
            failure = failure or error
    raise failure or MissingHistory(chain.node.rpc.network, first)


async def _by_hashes(chain: Reading, node: Node, filters: Sequence[Wanted], first: int, last: int) -> Page:
    headers = await chain.headers(range(first, last + 1))
    batches = []
    for wanted in filters:
        found = await _by_hash(node, wanted, headers)
        if found and wanted.narrowing:
            blocks = {log.block_hash for log in found}
            whole = await _with_siblings(node, wanted, found, len(blocks))
            found = whole or await _by_hash(
                node, wanted.widened, [each for each in headers if each.hash in blocks]
            )
        batches.append(found)
    return Page(last, identify(node.rpc.chain_id, _each_once(batches)))


async def _by_hash(node: Node, wanted: Wanted, headers: list[Header]) -> list[Log]:
    replies = await node.rpc.each(
        [("eth_getLogs", [{**wanted.as_filter, "blockHash": header.hash}]) for header in headers]
    )
    logs: list[Log] = []
    for header, reply in zip(headers, replies, strict=True):
        found = None if isinstance(reply, NodeError) else node.parse_logs(reply)
        is_suspect = (
            found is None or len(found) in ROUND_COUNTS or (not found and wanted.is_likely_in(header))
        )
        whole = await node.block_logs(header) if is_suspect else None
        if whole == [] and header.bloom and not found:
            raise _LacksReceipts(
                f"network {node.rpc.network}: the node has block {header.number}, but not its logs"
            )
        if whole or (whole is not None and not header.bloom):
            found = max(wanted.sift(whole), found or [], key=len)
        if found is None:
            raise reply
        if any(log.block_hash != header.hash for log in found):
            raise ChainError(
                f"network {node.rpc.network}: the node gave logs of another block than it was asked for"
            )
        logs += wanted.sift(found)
    return logs


async def _with_siblings(node: Node, wanted: Wanted, logs: Sequence[Log], blocks: int) -> list[Log] | None:
    """These logs, and those of their transactions that the narrowing left out. None if a wider read must give them.

    A log's identity counts its siblings, so it must not depend on the filter that found it.
    """
    hashes = list({log.tx_hash for log in logs})
    if len(hashes) > _MOST_RECEIPTS_A_BLOCK * blocks:
        return None
    receipts = await node.receipts(hashes)
    whole = [log for receipt in receipts.values() for log in wanted.sift(receipt.logs)]
    places = {(log.tx_hash, log.block_hash, log.topics, log.data) for log in whole}
    return (
        whole if all((log.tx_hash, log.block_hash, log.topics, log.data) in places for log in logs) else None
    )
