"""The recent blocks of one chain, by which a reorg is told from a node that lags."""

from dataclasses import dataclass
from itertools import pairwise

from rflow_chain.logs import NEAR_HEAD
from rflow_chain.node import Node
from rflow_chain.records import Header

_MOST_FETCHED = 512
_COMPARED_AT_ONCE = 32


class Outdated(Exception):
    """The project or the chain changed while it was being read, so what was read is thrown away."""


@dataclass(frozen=True)
class NewBlocks:
    """The blocks between the known ones and a new head."""

    ancestor: int  # the highest known block that still stands
    replaced: int  # how many known blocks do not
    headers: list[Header]
    is_unrelated: bool = False  # not one known block stands


class RecentBlocks:
    def __init__(self, hashes: dict[int, str]) -> None:
        self._hashes = hashes
        self._headers: dict[int, Header] = {}

    @property
    def tip(self) -> int:
        """The number of the highest known block, or -1."""
        return max(self._hashes, default=-1)

    def hash_at(self, number: int) -> str | None:
        """The hash of the block at this height, or None if it is too old to be known."""
        return self._hashes.get(number)

    def contradicts(self, number: int, block_hash: str) -> bool:
        """Whether another hash is known at this height."""
        return self._hashes.get(number, block_hash) != block_hash

    async def find_new(self, node: Node, head: Header, max_depth: int) -> NewBlocks | None:
        """The blocks that lead to this head, or None if it is no news.

        A lower head is lag: only another hash at a known height is a reorg.
        """
        tip = self.tip
        if head.number <= tip and not self.contradicts(head.number, head.hash):
            return None
        follows = head.number == tip + 1 and head.parent_hash == self._hashes.get(tip)
        ancestor = tip if follows or tip < 0 else await self._common_ancestor(node, head)
        is_unrelated = ancestor is None
        if ancestor is None:
            ancestor = min(min(self._hashes), head.number) - 1
        first = max(ancestor + 1, head.number - min(max(max_depth, NEAR_HEAD), _MOST_FETCHED))
        headers = [*(await node.headers(range(first, head.number))).values(), head]
        if self.contradicts(first - 1, headers[0].parent_hash) and first - 1 <= ancestor:
            raise Outdated
        if any(child.parent_hash != parent.hash for parent, child in pairwise(headers)):
            raise Outdated
        return NewBlocks(ancestor, tip - ancestor, headers, is_unrelated)

    async def _common_ancestor(self, node: Node, head: Header) -> int | None:
        """The highest known block below the head that the node still has, if there is one."""
        left = sorted(number for number in self._hashes if number < head.number)
        count = 1
        while left:
            compared = left[-count:]
            left = left[:-count]
            count = _COMPARED_AT_ONCE
            headers = await node.headers(compared)
            if standing := [number for number in compared if headers[number].hash == self._hashes[number]]:
                return standing[-1]
        return None

    def extended(self, new_blocks: NewBlocks, oldest: int) -> "RecentBlocks":
        """The known blocks from `oldest` on, with these new ones."""
        new = {header.number: header for header in new_blocks.headers}
        recent = RecentBlocks(
            {n: known for n, known in self._hashes.items() if oldest <= n <= new_blocks.ancestor}
            | {n: header.hash for n, header in new.items()}
        )
        recent._headers = {
            n: header for n, header in self._headers.items() if oldest <= n <= new_blocks.ancestor
        } | new
        return recent

    async def headers(self, node: Node, numbers: range | set[int]) -> list[Header]:
        """The headers of these blocks. Raises Outdated if the node's contradict the known ones."""
        fetched = await node.headers(number for number in numbers if number not in self._headers)
        if any(self.contradicts(number, header.hash) for number, header in fetched.items()):
            raise Outdated
        return [self._headers.get(number) or fetched[number] for number in numbers]
