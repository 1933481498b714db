"""How fast one process calls one endpoint: unpaced until it is refused, then cut, then creeping back up.

Processes that share an allowance need not know of each other. Each cuts by a share and grows by a step, so none
starves. A more eager one cuts less and grows faster.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable

_LEAST_RATE = 2.0
_CUT = 0.25
_CUT_AT_MOST_EVERY = 0.5  # the refusals of requests that were under way together count as one
_GROWTH = 0.03  # of the rate, each second, on top of the eagerness
_FORGET_AFTER = 600.0
_BURST = 0.5  # seconds of calls that may be saved up
_BATCHES_A_SECOND = 4
_SHORTEST_REST = 0.1
_LONGEST_REST = 30.0
_WINDOW = 2.0
_SHOWN_FOR = 60.0
_BUSY = 0.8  # of an equal share


class Pacer:
    def __init__(self, eagerness: float = 1, clock: Callable[[], float] = time.monotonic) -> None:
        self.share: float | None = None  # of a declared rate_limit, in calls a second
        self._eagerness = eagerness
        self._clock = clock
        self._cut_to = math.inf
        self._cut_at = -math.inf
        self._rest = 0.0
        self._rests_until = -math.inf
        self._free_at = {True: -math.inf, False: -math.inf}  # by whether a call is urgent
        self._recent: deque[tuple[float, int, int]] = (
            deque()
        )  # when, and how many calls were sent and answered

    @property
    def rate(self) -> float:
        """Calls a second. It is infinite while nothing limits it."""
        since = self._clock() - self._cut_at
        learned = (
            self._cut_to + since * (self._eagerness + _GROWTH * self._cut_to)
            if since < _FORGET_AFTER
            else math.inf
        )
        return min(learned, self.share or math.inf)

    @property
    def batch_limit(self) -> float:
        """The largest batch at that rate. A provider may refuse a batch whole that is larger than what is left."""
        return max(self.rate / _BATCHES_A_SECOND, 2)

    @property
    def rest_left(self) -> float:
        """Seconds until the endpoint may be asked again after a refusal."""
        return max(self._rests_until - self._clock(), 0)

    @property
    def is_throttled(self) -> bool:
        return self._clock() - self._cut_at < _SHOWN_FOR

    @property
    def used(self) -> float:
        """The calls a second that have been answered lately."""
        return sum(answered for _, _, answered in self._since(_WINDOW)) / _WINDOW

    def reserve(self, count: int, *, is_urgent: bool) -> float:
        """Seconds to wait before making these calls. Urgent ones wait only for each other, and push the rest back."""
        now = self._clock()
        wait = max(self._free_at[is_urgent] - now, 0)
        for queue in {is_urgent, False}:
            self._free_at[queue] = max(self._free_at[queue], now - _BURST) + count / self.rate
        return wait

    def note(self, sent: int, answered: int, retry_after: float = 0) -> None:
        """Takes the outcome of one request. The calls that were not answered were refused for their rate."""
        now = self._clock()
        self._recent.append((now, sent, answered))
        while self._recent[0][0] < now - _WINDOW:
            self._recent.popleft()
        if answered:
            self._rest = 0
        if answered == sent:
            return
        if not self.rest_left:
            self._rest = min(max(self._rest * 2, _SHORTEST_REST), _LONGEST_REST)
        self._rests_until = max(self._rests_until, now + min(max(self._rest, retry_after), _LONGEST_REST))
        if now - self._cut_at >= _CUT_AT_MOST_EVERY:
            last_second = self._since(1)
            # A batch that was refused whole shows only that the limit is lower than its size.
            seen = max(sum(each[2] for each in last_second), sum(each[1] for each in last_second) / 4)
            self._cut_to = max((1 - _CUT / self._eagerness) * min(self.rate, seen), _LEAST_RATE)
            self._cut_at = now

    def _since(self, seconds: float) -> list[tuple[float, int, int]]:
        start = self._clock() - seconds
        return [each for each in self._recent if each[0] >= start]


def fair_share(limit: float, others_use: Iterable[float]) -> float:
    """One process's part of a declared limit: an equal share, and its part of what the quiet ones leave."""
    uses = list(others_use)
    equal = limit / (len(uses) + 1)
    quiet = [used for used in uses if used < _BUSY * equal]
    return (limit - sum(quiet)) / (len(uses) - len(quiet) + 1)
