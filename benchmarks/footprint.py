"""Memory, CPU, disk and RPC calls. It reads /proc, so it needs Linux."""

import asyncio
import os
import re
import time
from pathlib import Path

from benchmarks.lab import Deployment, Figures, Lab, peak_megabytes, when
from benchmarks.workloads import DEFAULT_POLL, FROM_GENESIS, THREE_SETS, write_history
from rflow_journal.presence import SERVICES
from tests.support.projects import PAYOUT, on_order


async def _metric(rig: Deployment, service: str, name: str) -> float:
    return float(
        re.search(
            rf"^{name}\S* (\S+)", (await rig.api.get(f"{rig.urls[service]}/metrics")).text, re.MULTILINE
        )[1]
    )


async def memory(lab: Lab) -> Figures:
    async with lab.deployment() as rig:
        count, estimates = 100_000, set()
        write_history(rig.chain, count)
        await rig.apply(DEFAULT_POLL)
        processes = await rig.launch("admin", "indexer", "monitor")
        await rig.apply(FROM_GENESIS, DEFAULT_POLL)

        async def has(status: str) -> bool:
            seen = await rig.get("status")
            if backfill := seen["networks"][0]["backfill"]:
                estimates.add(backfill["percent"])
            return seen["workflows"][0]["activity"].get(status) == count

        await when(lambda: has("queued"), 0.5)
        processes += await rig.launch("executor")
        await when(lambda: has("completed"), 0.5)
        peaks = list(map(peak_megabytes, processes))
    names = ("admin", "indexer", "monitor", "executor")
    return {f"{name}, peak MB": peak for name, peak in zip(names, peaks, strict=True)} | {
        "progress figures that status showed": len(estimates)
    }


async def idle_cpu(lab: Lab) -> Figures:
    """With monitoring on, and an empty block every two seconds."""
    async with lab.deployment() as rig:
        await rig.apply(PAYOUT, DEFAULT_POLL, "config: {monitoring: {}}")
        await rig.launch(*SERVICES)
        rig.chain.order()
        await rig.runs_in("completed")
        rig.chain.mine(100)
        rig.chain.rpc("evm_setIntervalMining", 2)

        async def used() -> float:
            return sum([await _metric(rig, service, "process_cpu_seconds_total") for service in SERVICES])

        await asyncio.sleep(5)
        before, started = await used(), time.monotonic()
        await asyncio.sleep(20)
        return {
            "all four services, % of a core": 100 * (await used() - before) / (time.monotonic() - started)
        }


def _postgres_seconds(postmaster: int) -> float:
    """Of the server and its children, living or ended."""
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2] for pid in (postmaster, *children)]
    return sum(int(ticks) for stat in stats for ticks in stat.split()[11:15]) / os.sysconf("SC_CLK_TCK")


async def cost_of_a_run(lab: Lab) -> Figures:
    async with lab.deployment() as rig:
        count = 30_000
        await rig.apply(THREE_SETS)
        await rig.launch("executor")
        postmaster = int(await rig.value("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)"))

        async def spent() -> Figures:
            return {
                "Postgres CPU, microseconds": 1e6 * _postgres_seconds(postmaster),
                "executor CPU, microseconds": 1e6
                * await _metric(rig, "executor", "process_cpu_seconds_total"),
                "tables and indexes, bytes": await rig.value("SELECT pg_database_size(current_database())"),
                "WAL, bytes": float(await rig.value("SELECT pg_current_wal_lsn() - '0/0'")),
            }

        before = await spent()
        await rig.runs_per_second("job", count)
        return {name: (value - before[name]) / count for name, value in (await spent()).items()}


async def rpc_calls(lab: Lab) -> Figures:
    figures = {}
    for count in (1, 100):
        async with lab.deployment() as rig:
            await rig.apply(
                DEFAULT_POLL, *(on_order("{id: note, set: {}}", f"w{number}") for number in range(count))
            )
            await rig.launch("indexer")
            await asyncio.sleep(1.5)
            before = await _metric(rig, "indexer", "rflow_rpc_requests_total")
            for _ in range(10):
                rig.chain.order()
                await rig.indexed()
            figures[f"{count} workflow(s), calls for each block"] = (
                await _metric(rig, "indexer", "rflow_rpc_requests_total") - before
            ) / 10
    one, hundred = figures.values()
    return figures | {"ratio": hundred / one}
