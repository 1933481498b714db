"""Running calls one after another in a block that is never mined, by `eth_simulateV1`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rflow_chain.errors import ChainError, RateLimited
from rflow_chain.hexes import to_bytes
from rflow_chain.node import Node
from rflow_chain.records import Call, Header, Log
from rflow_chain.rpc.endpoint import Request

_NO_PLACE = {
    "blockNumber": "0x0",
    "blockHash": "0x" + "00" * 32,
    "transactionHash": "0x" + "00" * 32,
    "transactionIndex": "0x0",
    "logIndex": "0x0",
}
# geth refuses a call whose limit does not fit in what the calls before it have left of the block.
_ROOM_FOR_ALL = hex(2**40)


@dataclass(frozen=True)
class CallResult:
    succeeded: bool
    returned: bytes
    gas_used: int
    logs: Sequence[Log] | None = None  # None if the node could not say

    @classmethod
    def parse(cls, call: dict[str, Any]) -> "CallResult":
        # geth puts a revert's data in the error, and anvil in returnData.
        returned = (call.get("error") or {}).get("data") or call["returnData"]
        logs = [Log.parse(log | _NO_PLACE) for log in call.get("logs") or ()]
        return cls(int(call["status"], 16) == 1, to_bytes(returned), int(call["gasUsed"], 16), logs)


def request_for(calls: Sequence[Mapping[str, str]], base: int, **settings: object) -> Request:
    """The request to run calls on the state that the block `base` left."""
    return "eth_simulateV1", [{"blockStateCalls": [{"calls": calls, **settings}]}, hex(base)]


def results_of(node: Node, reply: Any) -> list[CallResult]:
    """The result of each call in a reply to `request_for`."""
    return node.parse(lambda blocks: [CallResult.parse(call) for call in blocks[0]["calls"]], reply)


async def run_if_offered(node: Node, request: Request) -> list[CallResult]:
    """The result of each call in a `request_for`, or none if the node will not say.

    Some providers refuse a method with HTTP 403, which looks like an outage. A real one shows at the next request.
    """
    try:
        (reply,) = await node.rpc.all([request])
        return results_of(node, reply)
    except RateLimited:
        raise
    except ChainError:
        return []


async def run_next(node: Node, head: Header, calls: Sequence[tuple[Call, int]]) -> list[CallResult] | None:
    """The result of each call under its gas limit in the block after the head, or None if the node will not say."""
    # Left to itself, anvil runs them under the head's own number, and geth twelve seconds later.
    block = {"number": hex(head.number + 1), "time": hex(head.timestamp + 1), "gasLimit": _ROOM_FOR_ALL}
    given = [call.as_json() | {"gas": hex(limit)} for call, limit in calls]
    results = await run_if_offered(node, request_for(given, head.number, blockOverrides=block))
    return results if len(results) == len(calls) else None
