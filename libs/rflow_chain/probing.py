"""Finding out what one endpoint offers. Nothing here sends a transaction."""

from contextlib import suppress
from dataclasses import dataclass

from rflow_chain import history
from rflow_chain.activity import traces
from rflow_chain.activity.records import Block
from rflow_chain.errors import ChainError, NodeError
from rflow_chain.next_block import run_next
from rflow_chain.node import Node
from rflow_chain.records import Call, Header
from rflow_chain.rpc.endpoint import BATCH_SIZE

_NOBODY = "0x" + "00" * 20
_RANGES = (10_000, 2000, 1000, 500, 100, 10, 5)
_TIMED_BLOCKS = 100


@dataclass(frozen=True)
class Probe:
    head: int
    block_time: float | None  # None for a chain that has only its first block
    logs_from: int
    log_range: int  # the widest that it took, of those that were tried
    batch_size: int
    offers: dict[str, bool]


async def probe(node: Node) -> Probe:
    """What the node, which has one endpoint, supports. Raises ChainError if it is of no use."""
    head = await node.head()
    # The first block of a local chain can have any time.
    earlier = await node.header(min(max(head.number - _TIMED_BLOCKS, 1), head.number))
    blocks = head.number - earlier.number
    return Probe(
        head=head.number,
        block_time=(head.timestamp - earlier.timestamp) / blocks if blocks else None,
        offers=await _offers(node, head),
        log_range=await _log_range(node, head),
        logs_from=await history.pruning_line(node, head.number),
        batch_size=await _batch_size(node),
    )


async def _offers(node: Node, head: Header) -> dict[str, bool]:
    async def answers(method: str, *params: object) -> bool:
        with suppress(ChainError):
            return await node.rpc.call(method, *params) is not None
        return False

    async def has_traces() -> bool:
        with suppress(ChainError):
            return await traces.trace(node, Block(head.number, head.hash, [])) is not None
        return False

    return {
        "safe": await answers("eth_getBlockByNumber", "safe", False),
        "finalized": await answers("eth_getBlockByNumber", "finalized", False),
        "eth_getBlockReceipts": await answers("eth_getBlockReceipts", head.hash),
        "eth_simulateV1": await run_next(node, head, [(Call(_NOBODY, _NOBODY, 0, b""), 100_000)]) is not None,
        "old state": await answers("eth_getBalance", _NOBODY, hex(min(1, head.number))),
        "traces": await has_traces(),
    }


async def _log_range(node: Node, head: Header) -> int:
    for span in _RANGES:
        first = max(head.number - span + 1, 0)
        wanted = {"address": _NOBODY, "fromBlock": hex(first), "toBlock": hex(head.number)}
        (reply,) = await node.rpc.each([("eth_getLogs", [wanted])])
        if not isinstance(reply, NodeError):
            return head.number - first + 1
    return 0


async def _batch_size(node: Node) -> int:
    (endpoint,) = node.rpc.endpoints
    await node.rpc.each([("eth_chainId", [])] * BATCH_SIZE)
    return endpoint.batch_size
