"""Whether an endpoint has the logs of old blocks. A pruned node keeps the headers, and answers with no logs.

A block whose bloom has any bit set has a log. So a node that gives none for such a block has pruned it.
"""

import re
import time

from rflow_chain.errors import NodeError
from rflow_chain.node import Node
from rflow_chain.records import Header

_ASK_AGAIN_AFTER = 60.0
_PROOF_HOLDS_FOR = 10.0  # a node may be pruned at any time
_MOST_HEADERS_AT_ONCE = 100
_LOOK_AHEAD = 128
_PRUNED = re.compile("prun|history (is )?(un|not )available|archive (node|request|data)", re.IGNORECASE)


def says_it_is_pruned(error: NodeError) -> bool:
    return bool(_PRUNED.search(error.reply))


def is_known_to_lack(node: Node, block: int) -> bool:
    return block <= node.history.lacks and time.monotonic() - node.history.lacked_at < _ASK_AGAIN_AFTER


def note_lack(node: Node, block: int) -> None:
    node.history.lacks = block
    node.history.lacked_at = time.monotonic()


async def has_logs(node: Node, first: int, last: int, head: int) -> bool:
    """Whether the node, which has one endpoint, has whatever logs these blocks hold."""
    if head - first <= _depth(node) or first > last:
        return True
    witness = await _first_with_logs(node, first, last)
    if witness is None:
        return True
    if not await _gives_logs(node, witness):
        note_lack(node, witness.number)
        return False
    note_log(node, witness.number, head)
    return True


def note_log(node: Node, block: int, head: int) -> None:
    """Records that the node has given a log of this block, and so has those of every later one."""
    if head - block >= _depth(node):
        node.history.depth = head - block
        node.history.shown_at = time.monotonic()


def _depth(node: Node) -> int:
    return node.history.depth if time.monotonic() - node.history.shown_at < _PROOF_HOLDS_FOR else 0


async def pruning_line(node: Node, head: int) -> int:
    """The block from which on the node has logs. Where a hundred blocks in a row have none, it may be too low."""
    low = 0
    high = head
    while low < high:
        middle = (low + high) // 2
        (block,) = await node.rpc.each([("eth_getBlockByNumber", [hex(middle), False])])
        if not isinstance(block, dict):  # history expiry takes the blocks too
            low = middle + 1
            continue
        witness = await _first_with_logs(node, middle, min(middle + _LOOK_AHEAD, high))
        if witness is None or await _gives_logs(node, witness):
            high = middle
        else:
            low = witness.number + 1
    return low


async def _first_with_logs(node: Node, first: int, last: int) -> Header | None:
    count = 2
    while first <= last:
        headers = await node.headers(range(first, min(first + count - 1, last) + 1))
        if found := next((header for header in headers.values() if header.bloom), None):
            return found
        if count == _MOST_HEADERS_AT_ONCE:  # some chains leave every bloom empty
            span = {"fromBlock": hex(first), "toBlock": hex(min(first + 9, last))}
            (logs,) = await node.rpc.each([("eth_getLogs", [span])])
            if isinstance(logs, list) and (parsed := node.parse_logs(logs)):
                return headers[parsed[0].block_number]
        first += count
        count = min(count * 8, _MOST_HEADERS_AT_ONCE)
    return None


async def _gives_logs(node: Node, header: Header) -> bool:
    """Whether the node gives any log of a block that has one, by the first of three ways that it offers."""
    number = hex(header.number)
    (logs,) = await node.rpc.each([("eth_getLogs", [{"fromBlock": number, "toBlock": number}])])
    if isinstance(logs, list):
        return bool(logs)
    if (whole := await node.block_logs(header)) is not None:
        return bool(whole)
    block = await node.rpc.call("eth_getBlockByNumber", number, False)
    return bool(await node.receipts(node.parse(lambda found: found["transactions"][:1], block)))
