"""What else a node can say of a token call that was mined, did not revert, and logged nothing for its owner.

No receipt shows what a call returned, and no ordinary node can run it again on the very state that it met.
"""

from typing import Any

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.hexes import to_bytes, to_hex
from rflow_chain.next_block import request_for, run_if_offered
from rflow_chain.node import Node
from rflow_chain.records import Call, Receipt
from rflow_chain.rpc.endpoint import Request
from rflow_chain.tokens import BALANCE_OF, FALSE, Evidence, TokenMove, is_transfer, logged_moves, topic_of


async def gather(node: Node, call: Call, move: TokenMove, receipt: Receipt) -> Evidence:
    """The evidence on one such call."""
    blocks = (receipt.block_number - 1, receipt.block_number)
    holders = {"owner": move.owner or call.sender, "recipient": move.recipient} if is_transfer(move) else {}
    wanted = {"address": call.to, "topics": [topic_of(move)], "blockHash": receipt.block_hash}
    requests: dict[Any, Request] = {"logs": ("eth_getLogs", [wanted])}
    for block in blocks:
        requests["call", block] = ("eth_call", [call.as_json(), hex(block)])
        requests["count", block] = ("eth_getTransactionCount", [call.sender, hex(block)])
        for name, holder in holders.items():
            question = {"to": call.to, "data": to_hex(BALANCE_OF.encode_call([holder]))}
            requests[name, block] = ("eth_call", [question, hex(block)])
    replies = dict(zip(requests, await node.rpc.each(list(requests.values())), strict=True))

    def is_false(reply: Any) -> bool | None:
        if isinstance(reply, NodeError):
            return False if reply.meaning == Meaning.REVERTED else None
        return node.parse(to_bytes, reply) == FALSE

    def change(name: str) -> int | None:
        before, after = (replies.get((name, block)) for block in blocks)
        if isinstance(before, str) and isinstance(after, str) and "0x" not in (before, after):
            return node.parse(lambda _: int(after[:66], 16) - int(before[:66], 16), None)
        return None

    tries = [await run_if_offered(node, request_for([call.as_json()], block)) for block in blocks]
    tried_logs = [log for results in tries for result in results for log in result.logs or ()]
    block_logs = [] if isinstance(replies["logs"], NodeError) else node.parse_logs(replies["logs"])
    return Evidence(
        false_before=is_false(replies["call", blocks[0]]),
        false_after=is_false(replies["call", blocks[1]]),
        logs_when_tried=bool(logged_moves(call, move, tried_logs)),
        logged_in_block=bool(logged_moves(call, move, block_logs)),
        owner_change=change("owner"),
        recipient_change=change("recipient"),
        is_only_send=change("count") == 1,
    )
