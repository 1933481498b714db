"""`python -m benchmarks [NAME...]` prints the median of three runs of each, and fails if one misses its target.

RFLOW_BENCH_RUNS changes the three.
"""

import os
import statistics
import sys

import structlog
import uvloop

from benchmarks import (
    backends,
    books,
    console,
    contention,
    deposits,
    footprint,
    growth,
    history,
    latency,
    payroll,
    providers,
    refusals,
    targets,
    throughput,
)
from benchmarks.lab import laboratory

BENCHMARKS = {
    "http": throughput.http_steps,
    "set": throughput.set_steps,
    "send": throughput.sends,
    "batch": throughput.batches,
    "payroll": payroll.under_a_policy,
    "backfill": throughput.backfill,
    "executors": throughput.four_executors,
    "latency": latency.when_idle,
    "socket": latency.over_a_socket,
    "fairness": latency.beside_trouble,
    "memory": footprint.memory,
    "idle": footprint.idle_cpu,
    "cost": footprint.cost_of_a_run,
    "rpc": footprint.rpc_calls,
    "history": history.as_it_grows,
    "limits": providers.limits,
    "pruned": providers.pruned,
    "fast": providers.fast_chain,
    "quiet": providers.quiet_chain,
    "bulk": providers.bulk,
    "busy": providers.busy_token,
    "pool": providers.small_pool,
    "failover": providers.failover,
    "watch": deposits.watching,
    "derive": deposits.deriving,
    "sweep": deposits.sweeping,
    "export": books.exporting,
    "reconcile": books.reconciling,
    "console": console.pages,
    "stop": contention.emergency_stop,
    "changes": contention.bulk_changes,
    "callers": contention.many_callers,
    "heavy": contention.heavy_expressions,
    "for_each": growth.for_each,
    "shapes": growth.shapes,
    "refusals": refusals.refusals,
    "play": backends.playing,
    "help": backends.command_line,
    "python": backends.python_steps,
}


async def main(names: list[str]) -> None:
    if unknown := set(names) - BENCHMARKS.keys():
        raise SystemExit(f"no benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}")
    misses = 0
    for name in names:
        async with laboratory() as lab:
            results = [await BENCHMARKS[name](lab) for _ in range(int(os.environ.get("RFLOW_BENCH_RUNS", 3)))]
        for figure in results[0]:
            values = [result[figure] for result in results]
            median, spread = statistics.median(values), f"({min(values):.1f} to {max(values):.1f})"
            is_missed = targets.is_missed(name, figure, median)
            misses += is_missed
            print(f"{name:10} {figure:68} {median:9.1f}   {spread}{'   MISSED' * is_missed}", flush=True)
    if misses:
        raise SystemExit(f"{misses} figure(s) missed the targets in benchmarks/targets.py")


structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
uvloop.run(main(sys.argv[1:] or list(BENCHMARKS)))
