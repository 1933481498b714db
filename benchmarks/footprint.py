"""Memory, idle CPU and RPC calls. It reads /proc, so it needs Linux."""

import asyncio
import re
import time
from pathlib import Path

from benchmarks.lab import Deployment, Figures, Lab, when
from benchmarks.workloads import DEFAULT_POLL, FROM_GENESIS, write_history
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
        peaks = [
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.popen.pid}/status").read_text())[1]) / 1000
            for process in processes
        ]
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
