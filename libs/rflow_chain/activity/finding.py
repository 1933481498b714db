"""Finding a transaction or a move of coin again by its identity, after a reorg."""

from collections.abc import Collection, Mapping

from rflow_chain.activity import traces
from rflow_chain.activity.records import CALL, COIN, Block, Heard, Transaction
from rflow_chain.node import Node
from rflow_chain.records import Receipt


async def find_activity(
    node: Node, identities: Collection[str], receipts: Mapping[str, Receipt]
) -> list[Heard]:
    """What the transactions behind these identities have done in the blocks that their receipts are of."""
    sought: dict[str, set[str]] = {}
    for identity in identities:
        _, tx_hash, _, kind, _ = identity.split(":")
        if kind in (COIN, CALL) and tx_hash in receipts:
            sought.setdefault(tx_hash, set()).add(identity)
    found: list[Heard] = []
    chain_id = node.rpc.chain_id
    for block_hash in {receipts[tx_hash].block_hash for tx_hash in sought}:
        if (reply := await node.rpc.call("eth_getBlockByHash", block_hash, True)) is None:
            continue  # the receipt is of a block that has been replaced
        block = node.parse(Block.parse, reply)
        own = [tx for tx in block.transactions if tx.hash in sought]
        found += [tx.as_call(chain_id, succeeded=receipts[tx.hash].succeeded) for tx in own]
        made = [tx for tx in own if receipts[tx.hash].succeeded]
        needs_traces = any(_needs_traces(chain_id, tx, sought[tx.hash]) for tx in made)
        traced = (await traces.trace(node, block) if needs_traces else None) or {}
        found += [move for tx in made for move in tx.coin_moves(chain_id, traced.get(tx.hash, ()))]
    return found


def _needs_traces(chain_id: int, tx: Transaction, identities: set[str]) -> bool:
    return not identities <= dict([tx.as_call(chain_id, succeeded=True), *tx.coin_moves(chain_id)]).keys()
