"""Reads whole blocks, their traces and their transactions' outcomes, each once however many workflows listen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from rflow_chain.activity import traces
from rflow_chain.activity.records import Block, Heard, Transaction
from rflow_chain.activity.traces import Traced
from rflow_chain.errors import ChainError, ChainMoved
from rflow_chain.logs import Headers
from rflow_chain.node import Node
from rflow_chain.records import Log

_TRANSACTIONS_A_PAGE = 6000
_BLOCKS_A_PAGE = (2, 100)
_MOST_BYTES_KEPT = 48_000_000
_BYTES_OF_ITS_OWN = 700  # what a block or a transaction takes in memory, besides calldata
_WORTH_A_BLOCK = 24  # a block's receipts cost providers as much as dozens of single ones


@dataclass
class _Kept:
    block: Block
    size: int
    traced: Traced | None = None
    succeeded: dict[str, bool] = field(default_factory=dict)


class BlockReader:
    """It keeps the blocks that it read last, so a reorg needs a new one."""

    def __init__(self) -> None:
        self.span = 8  # how many blocks make a page
        self._kept: dict[int, _Kept] = {}

    async def read(self, node: Node, numbers: range, headers: Headers, final_block: int) -> "Blocks":
        """These blocks. Those that are not final must be the ones that `headers` knows."""
        found = {number: self._kept[number] for number in numbers if number in self._kept}
        wanted = [number for number in numbers if number not in found]
        span = self.span
        self.span = _BLOCKS_A_PAGE[0]  # it stays so if the reply was too much for the node
        replies = await node.rpc.all([("eth_getBlockByNumber", [hex(number), True]) for number in wanted])
        for number, reply in zip(wanted, replies, strict=True):
            block = node.parse(Block.parse, reply)
            found[number] = _Kept(block, sum(len(tx.data) + _BYTES_OF_ITS_OWN for tx in block.transactions))
        for header in await headers(range(max(numbers.start, final_block + 1), numbers.stop)):
            if found[header.number].block.hash != header.hash:
                self._kept.clear()
                raise ChainMoved(f"network {node.rpc.network}: the node gave a block of another fork")
        self._keep(found)
        count = sum(len(kept.block.transactions) for kept in found.values())
        fitting = _TRANSACTIONS_A_PAGE * len(found) // max(count, 1) if found else span
        self.span = max(min(fitting, 2 * span, _BLOCKS_A_PAGE[1]), _BLOCKS_A_PAGE[0])
        return Blocks(node, {number: found[number] for number in numbers})

    def _keep(self, found: dict[int, _Kept]) -> None:
        self._kept |= found
        excess = sum(kept.size + _BYTES_OF_ITS_OWN for kept in self._kept.values()) - _MOST_BYTES_KEPT
        for number in list(self._kept):
            if excess <= 0 and len(self._kept) <= 1000:
                break
            excess -= self._kept.pop(number).size


@dataclass
class Blocks:
    """The blocks of one page."""

    node: Node
    _kept: dict[int, _Kept]
    lacks_traces: bool = False  # they were asked for, and no endpoint has any

    @property
    def transactions(self) -> list[Transaction]:
        return [tx for kept in self._kept.values() for tx in kept.block.transactions]

    async def coin_moves(self, *, internal: bool) -> list[Heard]:
        """Every move of coin, with the values of transactions that failed. `succeeded` tells those apart."""
        moves: list[Heard] = []
        for kept in self._kept.values():
            if internal and kept.block.transactions:
                kept.traced = kept.traced or await traces.trace(self.node, kept.block)
                self.lacks_traces |= kept.traced is None
            traced = (kept.traced or {}) if internal else {}
            for tx in kept.block.transactions:
                if tx.value or traced.get(tx.hash):
                    moves += tx.coin_moves(self.node.rpc.chain_id, traced.get(tx.hash, ()))
        return moves

    async def succeeded(self, wanted: Sequence[Transaction] | Sequence[Log]) -> set[str]:
        """The hashes of those of these transactions that did."""
        by_block: dict[int, set[str]] = {}
        for each in wanted:
            by_block.setdefault(each.block_number, set()).add(
                each.tx_hash if isinstance(each, Log) else each.hash
            )
        for number, hashes in by_block.items():
            await self._learn_outcomes(self._kept[number], hashes - self._kept[number].succeeded.keys())
        return {
            each
            for number, hashes in by_block.items()
            for each in hashes
            if self._kept[number].succeeded[each]
        }

    async def _learn_outcomes(self, kept: _Kept, hashes: Collection[str]) -> None:
        node = self.node
        receipts = await node.block_receipts(kept.block.hash, hashes) if len(hashes) >= _WORTH_A_BLOCK else {}
        receipts |= await node.receipts([each for each in hashes if each not in receipts], or_raise=True)
        if len(receipts) < len(hashes):
            raise ChainError(
                f"network {node.rpc.network}: the node has block {kept.block.number}, but not its receipts"
            )
        if any(receipt.block_hash != kept.block.hash for receipt in receipts.values()):
            raise ChainMoved(f"network {node.rpc.network}: the node gave a receipt of another fork")
        kept.succeeded |= {tx_hash: receipt.succeeded for tx_hash, receipt in receipts.items()}
