"""The recent blocks of one chain, by which a reorg is told from a node that lags.

After a gap, or on a fast chain, only some of them are known. One that still stands vouches for all below it.
"""

from dataclasses import dataclass

from rflow_chain.logs import NEAR_HEAD
from rflow_chain.node import Node
from rflow_chain.records import Header

_CHECKPOINTS = 16  # in max_reorg_depth, so a reorg can seem deeper than it is by a sixteenth of that
_MOST_COMPARED_AT_ONCE = 32


class Outdated(Exception):
    """The project or the chain changed while it was being read, so what was read is thrown away."""


@dataclass(frozen=True)
class NewBlocks:
    """The blocks between the known ones and a new head."""

    ancestor: int  # the highest known block that still stands
    replaced: int  # how many blocks lay between that and the highest known one
    headers: list[Header]  # oldest first, and perhaps with gaps
    is_unrelated: bool = False  # not one known block stands


class RecentBlocks:
    def __init__(self, hashes: dict[int, str]) -> None:
        self._hashes = hashes
        self._headers: dict[int, Header] = {}

    @property
    def tip(self) -> int:
        """The number of the highest known block, or -1."""
        return max(self._hashes, default=-1)

    def contradicts(self, number: int, block_hash: str) -> bool:
        """Whether another hash is known at this height."""
        return self._hashes.get(number, block_hash) != block_hash

    async def find_new(self, node: Node, head: Header, max_depth: int, *, is_fast: bool) -> NewBlocks | None:
        """The blocks that lead to this head, or None if it is no news.

        A lower head is lag: only another hash at a known height is a reorg.
        """
        tip = self.tip
        if head.number <= tip and not self.contradicts(head.number, head.hash):
            return None
        if head.number == tip + 1 and head.parent_hash == self._hashes.get(tip):
            return NewBlocks(tip, 0, [head])
        ancestor = await self._common_ancestor(node, head) if tip >= 0 else tip
        is_unrelated = ancestor is None
        if ancestor is None:
            ancestor = min(min(self._hashes), head.number) - 1
        lowest = max(ancestor + 1, head.number - max_depth, 0)
        # Blocks that will be read by their hashes need their headers anyway.
        takes_all = tip >= 0 and head.number - ancestor <= (2 if is_fast else NEAR_HEAD)
        stride = 1 if takes_all else max(max_depth // _CHECKPOINTS, 1)
        between = set(range(head.number - stride, lowest - 1, -stride))
        if tip < 0 or lowest > ancestor + 1:  # no known block stands right below it
            between.add(lowest)
        # The head is asked for again and last, which shows that the others are of its fork.
        found = await node.headers(between | {head.number} if stride > 1 else between)
        if found.setdefault(head.number, head).hash != head.hash:
            raise Outdated
        hashes = {number: known for number, known in self._hashes.items() if number <= ancestor}
        hashes |= {number: header.hash for number, header in found.items()}
        if any(
            hashes.get(number - 1, header.parent_hash) != header.parent_hash
            for number, header in found.items()
        ):
            raise Outdated
        return NewBlocks(ancestor, tip - ancestor, list(found.values()), is_unrelated)

    async def _common_ancestor(self, node: Node, head: Header) -> int | None:
        """The highest known block below the head that the node still has, if there is one."""
        left = sorted(number for number in self._hashes if number < head.number)
        count = 1
        while left:
            compared = left[-count:]
            left = left[:-count]
            count = min(count * 4, _MOST_COMPARED_AT_ONCE)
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
        wanted = {number for number in numbers if number not in self._headers}
        # Nothing can contradict one that lies between the known blocks, so the tip is asked for after it.
        if any(
            number not in self._hashes and number > min(self._hashes, default=number) for number in wanted
        ):
            wanted.add(self.tip)
        fetched = await node.headers(wanted)
        if any(self.contradicts(number, header.hash) for number, header in fetched.items()):
            raise Outdated
        return [self._headers.get(number) or fetched[number] for number in numbers]
