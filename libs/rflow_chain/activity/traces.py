"""The coin that really moved in each transaction of a block, from either of the two trace APIs."""

import time
from collections.abc import Callable
from typing import Any

from rflow_chain.activity.records import Block, CoinMove
from rflow_chain.errors import ChainError, NodeError
from rflow_chain.node import Node

Traced = dict[str, list[CoinMove]]  # by transaction, in the order in which they were made

# DELEGATECALL shows its caller's value again, and CALLCODE pays the caller itself.
_MOVING = {"CALL", "CREATE", "CREATE2", "SELFDESTRUCT", "SUICIDE"}
_LACK_HOLDS_FOR = 600.0


def from_call_tracer(block: Block, reply: list[Any]) -> Traced:
    """Older nodes name no transaction, and give one entry for each in order."""
    if block.transactions and not all("txHash" in entry for entry in reply):
        hashes = [tx.hash for tx in block.transactions]
        reply = [{**entry, "txHash": tx_hash} for tx_hash, entry in zip(hashes, reply, strict=True)]
    traced: Traced = {}
    for entry in reply:
        moves = traced.setdefault(entry.get("txHash", "").lower(), [])
        frames = [entry["result"]]
        while frames:
            frame = frames.pop()
            if frame.get("error"):
                continue
            if frame["type"].upper() in _MOVING:
                moves += _move(frame.get("from"), frame.get("to"), frame.get("value"), frame.get("input"))
            frames += reversed(frame.get("calls") or ())
    return traced


def from_flat_traces(block: Block, reply: list[Any]) -> Traced:
    """A frame below a failed one has no error of its own."""
    if any(frame["blockHash"].lower() != block.hash for frame in reply):
        raise ValueError("they are of another block")
    frames = [frame for frame in reply if frame.get("transactionHash")]  # a miner's reward has none
    failed = {(frame["transactionHash"], *frame["traceAddress"]) for frame in frames if frame.get("error")}
    traced: Traced = {}
    for frame in sorted(frames, key=lambda frame: frame["traceAddress"]):
        moves = traced.setdefault(frame["transactionHash"].lower(), [])
        place = (frame["transactionHash"], *frame["traceAddress"])
        action = frame["action"]
        if any(place[:depth] in failed for depth in range(1, len(place) + 1)):
            continue
        if frame["type"] == "create":
            moves += _move(action["from"], frame["result"]["address"], action["value"], None)
        elif frame["type"] in ("suicide", "selfdestruct"):
            moves += _move(action["address"], action["refundAddress"], action["balance"], None)
        elif action.get("callType") == "call":
            moves += _move(action["from"], action["to"], action.get("value"), action.get("input"))
    return traced


def _move(sender: str, to: str | None, value: str | None, data: str | None) -> list[CoinMove]:
    move = CoinMove.of(sender, to, int(value or "0x0", 16), data)
    return [move] if move else []


_APIS: dict[str, tuple[Callable[[Block], list[Any]], Callable[[Block, list[Any]], Traced]]] = {
    "debug_traceBlockByHash": (lambda block: [block.hash, {"tracer": "callTracer"}], from_call_tracer),
    "trace_block": (lambda block: [hex(block.number)], from_flat_traces),
}


async def trace(node: Node, block: Block) -> Traced | None:
    """The block's moves, or None if every endpoint says that it has no traces. Any other failure raises."""
    failure: ChainError | None = None
    for endpoint in node.each_endpoint():
        for method in _APIS:
            if endpoint.lacks_until.get(method, 0) > time.monotonic():
                continue
            try:
                return await _ask(endpoint, method, block)
            except NodeError as error:
                if error.is_not_offered:
                    endpoint.lacks_until[method] = time.monotonic() + _LACK_HOLDS_FOR
                else:
                    failure = failure or error
            except ChainError as error:
                failure = failure or error
    if isinstance(failure, NodeError):
        raise ChainError(f"triggers with `internal` wait for the traces of block {block.number}: {failure}")
    if failure:
        raise failure
    return None


async def _ask(node: Node, method: str, block: Block) -> Traced:
    parameters, parse = _APIS[method]
    traced = node.parse(lambda reply: parse(block, reply), await node.rpc.call(method, *parameters(block)))
    # A backend that lags may answer with nothing, and a provider may cut a reply short.
    if block.transactions and not (
        traced and all(tx.hash in traced for tx in block.transactions if tx.value)
    ):
        raise ChainError(
            f"network {node.rpc.network}: the node's traces of block {block.number} are incomplete"
        )
    return traced
