"""Finding an account's transactions by their nonces. No node has an index of those."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from rflow_chain.errors import NodeError
from rflow_chain.hexes import checksummed, to_bytes
from rflow_chain.node import Node
from rflow_chain.records import Call

_BLOCKS_AT_ONCE = 20


@dataclass(frozen=True, slots=True)
class PastTransaction:
    hash: str
    nonce: int
    call: Call  # one that makes a contract is to ""
    gas_limit: int
    max_fee: int
    tip: int | None
    block_number: int
    block_hash: str
    timestamp: int

    @classmethod
    def parse(cls, tx: dict[str, Any], block: dict[str, Any]) -> "PastTransaction":
        to = checksummed(tx["to"]) if tx.get("to") else ""
        tip = tx.get("maxPriorityFeePerGas")
        return cls(
            hash=tx["hash"].lower(),
            nonce=int(tx["nonce"], 16),
            call=Call(checksummed(tx["from"]), to, int(tx["value"], 16), to_bytes(tx["input"])),
            gas_limit=int(tx["gas"], 16),
            max_fee=int(tx.get("maxFeePerGas") or tx.get("gasPrice") or "0x0", 16),
            tip=int(tip, 16) if tip else None,
            block_number=int(block["number"], 16),
            block_hash=block["hash"].lower(),
            timestamp=int(block["timestamp"], 16),
        )


async def count_after(node: Node, address: str, block: int) -> int | None:
    """How many nonces the address had used after this block, or None if the node lacks that state."""
    try:
        return await node.transaction_count(address, block) if block >= 0 else 0
    except NodeError:
        return None


class TransactionFinder:
    """It halves a range by the account's count. Where the node lacks that state, it reads whole blocks instead."""

    def __init__(self, node: Node, addresses: Collection[str], most_blocks: int) -> None:
        self.blocks_left = most_blocks  # of those that it may read for lack of state
        self._node = node
        self._addresses = {address.lower() for address in addresses}
        self._blocks: dict[int, list[PastTransaction]] = {}

    async def find(
        self, address: str, nonces: Sequence[int], first: int, last: int
    ) -> dict[int, PastTransaction]:
        """Those of these nonces, which are in order, that the blocks from `first` to `last` are found to have."""
        found: dict[int, PastTransaction] = {}
        spans = [(first, last, nonces)] if nonces and first <= last else []
        while spans:
            low, high, wanted = spans.pop()
            middle = (low + high) // 2
            if low == high:
                await self._read_back(address, wanted, range(low, high + 1), found)
            elif (count := await count_after(self._node, address, middle)) is None:
                later = await self._lacking_state(address, wanted, low, high, found)
                spans += [later] if later[2] else []
            else:
                split = bisect_left(wanted, count)
                spans += [
                    span
                    for span in ((low, middle, wanted[:split]), (middle + 1, high, wanted[split:]))
                    if span[2]
                ]
        return found

    async def _lacking_state(
        self, address: str, wanted: Sequence[int], low: int, high: int, found: dict[int, PastTransaction]
    ) -> tuple[int, int, Sequence[int]]:
        """What is left to look for, after reading the blocks whose state the node has pruned."""
        lacks = (low + high) // 2
        has = high
        count = None
        while has - lacks > 1:
            middle = (lacks + has) // 2
            if (at_middle := await count_after(self._node, address, middle)) is None:
                lacks = middle
            else:
                has = middle
                count = at_middle
        split = len(wanted) if count is None else bisect_left(wanted, count)
        blocks = range(max(low, has - self.blocks_left), has + 1)
        self.blocks_left -= min(
            await self._read_back(address, wanted[:split], blocks, found), self.blocks_left
        )
        return has + 1, high, wanted[split:]

    async def _read_back(
        self, address: str, wanted: Sequence[int], blocks: range, found: dict[int, PastTransaction]
    ) -> int:
        """How many blocks it read, newest first, until it had passed the lowest of these nonces."""
        left = set(wanted)
        read = 0
        for end in range(blocks.stop, blocks.start, -_BLOCKS_AT_ONCE):
            if not left:
                break
            numbers = range(max(end - _BLOCKS_AT_ONCE, blocks.start), end)
            unread = [number for number in numbers if number not in self._blocks]
            replies = await self._node.rpc.all(
                [("eth_getBlockByNumber", [hex(number), True]) for number in unread]
            )
            for number, reply in zip(unread, replies, strict=True):
                self._blocks[number] = self._node.parse(self._ours_in, reply)
            read += len(unread)
            own = [tx for number in numbers for tx in self._blocks[number] if tx.call.sender == address]
            found |= {tx.nonce: tx for tx in own if tx.nonce in left}
            if own:
                left = {nonce for nonce in left if nonce < own[0].nonce}
        return read

    def _ours_in(self, block: dict[str, Any]) -> list[PastTransaction]:
        # A rollup's deposit from L1 has a sender, and may have no nonce.
        ours = (
            tx for tx in block["transactions"] if tx["from"].lower() in self._addresses and tx.get("nonce")
        )
        return [PastTransaction.parse(tx, block) for tx in ours]
