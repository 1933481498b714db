"""How fast a chain makes blocks, and so when to ask for the next."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from rflow_chain.records import Header

USUAL_POLL = 1.0
_LONGEST_POLL = 12.0
_SAMPLES = 8
_ENOUGH_BLOCKS = 8  # timestamps are in whole seconds, so fewer say little
_SHORTEST_BLOCK = 0.2
# As shares of a block's time. Each look comes a little earlier than the last, until one is too early.
_CREEP = 0.025
_LOOK_AGAIN = 0.15


class BlockClock:
    def __init__(self) -> None:
        self._blocks: deque[tuple[int, int]] = deque(maxlen=_SAMPLES)  # numbers and timestamps, oldest first
        self._seen_at = 0.0
        self._has_seen_enough = False

    def note(self, headers: Iterable[Header], now: float) -> None:
        """Takes headers, oldest first. `now` is when they were asked for."""
        for header in headers:
            # A genesis block's timestamp may be anything.
            if header.number > (self._blocks[-1][0] if self._blocks else 0):
                self._blocks.append((header.number, header.timestamp))
                self._seen_at = now
        # It stays so, or a fast chain that was read block by block for a moment would count as slow from then on.
        if self._blocks and self._blocks[-1][0] - self._blocks[0][0] >= _ENOUGH_BLOCKS:
            self._has_seen_enough = True

    def is_fast(self, poll_interval: float) -> bool:
        """Whether blocks come clearly more often than they are polled for."""
        if not self._has_seen_enough:
            return False
        first, first_time = self._blocks[0]
        last, last_time = self._blocks[-1]
        return max((last_time - first_time) / (last - first), _SHORTEST_BLOCK) * 1.25 < poll_interval

    def next_poll(self, now: float) -> float:
        """Seconds until the next block is due. A chain that is fast or irregular is polled every second."""
        times = [(late - early) / (high - low) for (low, early), (high, late) in pairwise(self._blocks)]
        if len(times) < _SAMPLES // 2 or not (min(times) > 1 and max(times) <= 1.5 * min(times)):
            return USUAL_POLL
        block_time = min(median(times), _LONGEST_POLL)
        left = self._seen_at + block_time * (1 - _CREEP) - now
        if left > 0:
            return left
        return min(block_time * _LOOK_AGAIN, USUAL_POLL) if -left < block_time / 2 else USUAL_POLL
