"""Giving each log an identity that outlives a reorg, and finding a log by it."""

import hashlib
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from rflow_chain.activity.finding import find_activity
from rflow_chain.errors import ChainError
from rflow_chain.node import Node
from rflow_chain.records import Log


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
    found = [heard for logs in batches for heard in identify(node.rpc.chain_id, list(logs))]
    found += await find_activity(node, identities, receipts)
    return {identity: log for identity, log in found if identity in identities}


def identify(chain_id: int, logs: list[Log]) -> list[tuple[str, Log]]:
    """Identities are stored as trigger keys, so their form must never change.

    Block hash, block number and log index all change when a transaction is mined again. Its hash and
    the log's place among those with the same address and first topic do not.
    """
    by_position = {
        (log.block_number, log.tx_index, log.log_index, log.address, log.topics[0]): log
        for log in logs
        if log.topics
    }
    seen: Counter[str] = Counter()
    identified = []
    for _, log in sorted(by_position.items()):
        # Some chains emit system logs under a zero transaction hash.
        origin = log.tx_hash if int(log.tx_hash, 16) else f"block-{log.block_number}"
        family = f"{chain_id}:{origin}:{log.address.lower()}:{log.topics[0]}"
        identified.append((f"{family}:{seen[family]}", log))
        seen[family] += 1
    return identified
