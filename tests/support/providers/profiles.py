"""The providers that the main job, and chaos, must work behind. Each gives fresh habits."""

from tests.support.providers.limits import (
    Forbids,
    Latency,
    LimitByBatch,
    LimitByCall,
    LimitByUnits,
    NarrowRanges,
    SmallBatches,
)
from tests.support.providers.nodes import Balancer, FullBlooms, Pruned
from tests.support.providers.sending import FeeCap, GasCap, LateSequencer, SmallPool

PROFILES = {
    "a limit by call": lambda: [LimitByCall(25)],
    "a limit by batch": lambda: [LimitByBatch(25)],
    "a limit by compute units": lambda: [LimitByUnits(600), NarrowRanges()],
    "a limit in unknown words": lambda: [LimitByCall(25, "plan allowance used up", -32099)],
    "a limit by nginx": lambda: [LimitByBatch(25, 503, "<html>Service Temporarily Unavailable</html>")],
    "small batches": lambda: [SmallBatches()],
    "forbidden methods": lambda: [Forbids()],
    "a pruned node": lambda: [Pruned(3)],
    "a balancer over lagging nodes": lambda: [Balancer(0, 0, 1, 0, 2)],
    "latency": lambda: [Latency(0.03)],
    "full blooms": lambda: [FullBlooms()],
    "a pool of 16": lambda: [SmallPool()],
    "caps on fees and gas": lambda: [FeeCap(), GasCap()],
    "a late sequencer": lambda: [LateSequencer(0.05)],
}
