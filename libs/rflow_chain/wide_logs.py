"""The few logs that concern our own accounts, from a long range, in as few calls as the node allows."""

from rflow_chain import history
from rflow_chain.errors import ChainError, Meaning, MissingHistory, NodeError
from rflow_chain.log_filters import Wanted
from rflow_chain.logs import NEAR_HEAD, ROUND_COUNTS
from rflow_chain.node import Node
from rflow_chain.records import Header, Log

_WITNESSES = 128  # the blocks at a range's start in which to look for proof that the node has logs so old


async def read_wide(node: Node, wanted: Wanted, first: int, last: int, head: int) -> list[Log]:
    """The logs from the first endpoint that shows that it has them. Raises ChainError if none does."""
    failure: ChainError = MissingHistory(node.rpc.network, first)
    for endpoint in node.each_endpoint():
        try:
            if await history.has_logs(endpoint, first, min(first + _WITNESSES, last, head - NEAR_HEAD), head):
                return await _from_endpoint(endpoint, wanted, first, last)
        except ChainError as error:
            failure = error
    raise failure


async def _from_endpoint(node: Node, wanted: Wanted, first: int, last: int) -> list[Log]:
    logs: list[Log] = []
    widest = last - first + 1  # that the node has not refused
    span = widest
    while first <= last:
        end = min(first + span - 1, last)
        # A backend that lags answers a range with nothing, so it must show the range's last block too.
        reply, block = await node.rpc.together(
            ("eth_getLogs", [{**wanted.as_filter, "fromBlock": hex(first), "toBlock": hex(end)}]),
            ("eth_getBlockByNumber", [hex(end), False]),
        )
        if isinstance(reply, NodeError) and (
            first == end or reply.meaning == Meaning.BEHIND or history.says_it_is_pruned(reply)
        ):
            raise reply
        if isinstance(reply, NodeError) or (
            first < end and isinstance(reply, list) and len(reply) in ROUND_COUNTS
        ):
            span = (end - first + 1) // 2
            widest = span if isinstance(reply, NodeError) else widest
            continue
        node.parse(Header.parse, block)
        logs += wanted.sift(node.parse_logs(reply))
        first = end + 1
        span = min(2 * span, widest)  # one crowded stretch must not slow all that follows
    return logs
