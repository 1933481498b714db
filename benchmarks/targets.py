"""What the medians must reach."""

import math
from fnmatch import fnmatch

# A benchmark, a pattern for its figures, and their lowest and highest value.
_TARGETS = (
    ("http", "ratio", 6, math.inf),
    ("set", "ratio", 20, math.inf),
    ("send", "ratio", 4.6, math.inf),
    ("batch", "ratio", 15, math.inf),
    ("payroll", "*% of that", 80, math.inf),
    ("backfill", "ratio", 4, math.inf),
    ("executors", "ratio", 3.6, math.inf),
    ("latency", "webhook*p50 ms", 0, 25),
    ("latency", "webhook*p99 ms", 0, 100),
    ("latency", "mined*p50 ms", 0, 1100),
    ("socket", "*", 0, 100),
    ("fairness", "*", 0, 1000),
    ("memory", "*peak MB", 0, 250),
    ("memory", "progress*", 2, math.inf),
    ("idle", "*", 0, 5),
    ("rpc", "ratio", 0, 1.2),
    ("history", "*ms", 0, 300),
    ("history", "*% of the empty journal's", 80, math.inf),
    ("limits", "*payments, s", 0, 60),
    ("limits", "*% of the limit", 70, math.inf),
    ("pruned", "blocks skipped*", 0, 0),
    ("pruned", "% paid*", 100, 100),
    ("fast", "to the head*", 0, 15),
    ("fast", "most blocks*", 0, 10),
    ("fast", "calls*", 0, 4),
    ("quiet", "*", 0, 80),
    ("bulk", "*", 0, 2.5),
    ("busy", "*", 0, 20),
    ("pool", "*", 0, 600),
    ("failover", "*", 0, 15),
    ("watch", "calls with*", 0, 100),
    ("watch", "*its claims, s", 0, 3),  # a block's time, and the poll that finds it
    ("watch", "*MB", 0, 400),
    ("derive", "20*", 200, math.inf),
    ("sweep", "*swept, s", 0, 120),
    ("export", "*, s", 0, 60),
    ("export", "*MB", 0, 250),
    ("reconcile", "*% of the calls", 0, 105),
    ("console", "page:*", 0, 300),
    ("console", "an approval*", 0, 1000),
    ("stop", "*", 0, 200),
    ("changes", "*payment, ms", 0, 1000),
    ("changes", "*the call, s", 0, 10),
    ("callers", "*% of that", 95, math.inf),  # equal rates differ by that much from one spell to the next
    ("callers", "*errors", 0, 0),
    ("heavy", "*usual", -math.inf, 1000),
    ("heavy", "leases lost", 0, 0),
    ("for_each", "*% of that*", 80, math.inf),
    ("for_each", "*MB", 0, 250),
    ("shapes", "*", 0, 12),
    ("refusals", "*", -math.inf, 2),
    ("play", "*play, ms", 0, 50),
    ("play", "importing*", 0, 300),
    ("help", "*", 0, 300),
    ("python", "*% of that", 50, math.inf),
)


def is_missed(benchmark: str, figure: str, value: float) -> bool:
    return any(
        name == benchmark and fnmatch(figure, pattern) and not lowest <= value <= highest
        for name, pattern, lowest, highest in _TARGETS
    )
