"""All four services at default settings, behind the lab's stand-ins for real providers."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from benchmarks.lab import Deployment, Figures, Lab, when
from benchmarks.workloads import FROM_GENESIS
from rflow_journal.presence import SERVICES
from tests.support.chain import ALICE, BOB
from tests.support.projects import PAYOUT, merge, on_order
from tests.support.providers.limits import Latency, LimitByBatch, LimitByCall, NarrowRanges, SmallBatches
from tests.support.providers.nodes import Pruned
from tests.support.providers.provider import Habit, Provider
from tests.support.providers.sending import SmallPool
from tests.support.proxy import proxying
from tests.support.sending import assert_each_paid_once
from tests.support.standby import running_cluster

MONITORED = merge({}, PAYOUT, "config: {monitoring: {}}")


@asynccontextmanager
async def behind(
    lab: Lab, *habits: Habit, url: str | None = None
) -> AsyncIterator[tuple[Deployment, Provider]]:
    async with lab.deployment(url) as rig, proxying(rig.chain.url, Provider) as provider:
        del rig.base["networks"]["main"]["poll_interval"]
        rig.variables["MAIN_RPC"] = provider.url
        provider.habits = list(habits)
        yield rig, provider


def mine_every(rig: Deployment, seconds: int) -> None:
    rig.chain.mine_on_demand(False)
    rig.chain.rpc("evm_setIntervalMining", seconds)


async def completed(rig: Deployment, count: int) -> float:
    async def is_done() -> bool:
        return await rig.completed("payout") >= count

    return await when(is_done, 0.2)


async def limits(lab: Lab) -> Figures:
    """From the start of the services. Then 15 s of a backlog of 5,000 blocks, which are read ten at a time."""
    figures = {}
    cases = {
        "15 a second, by call": (15, LimitByCall(15)),
        "25 a second, by batch": (25, LimitByBatch(25)),
        "50 a second, by call": (50, LimitByCall(50)),
        "batches of 3": (0, SmallBatches()),
    }
    for name, (rate, habit) in cases.items():
        async with behind(lab, habit, NarrowRanges()) as (rig, provider):
            rig.chain.order(id=0)
            for _ in range(10):  # in one call, anvil can outlast web3's patience
                rig.chain.mine(500 if rate else 30)
            mine_every(rig, 2)
            await rig.apply(MONITORED)
            started = time.monotonic()
            await rig.launch(*SERVICES)
            rig.chain.orders(1, 40)
            figures[f"{name}: a start and 40 payments, s"] = await completed(rig, 40) - started
            assert_each_paid_once(rig.chain, 40)
            if rate:
                await rig.apply(MONITORED, {"workflows": {"backlog": FROM_GENESIS["workflows"]["payout"]}})
                before = provider.served
                await asyncio.sleep(15)
                assert (await rig.get("status"))["networks"][0]["lag"] > 0, "the backlog ran out"
                figures[f"{name}: a backlog, % of the limit"] = 100 * (provider.served - before) / (15 * rate)
    return figures


async def pruned(lab: Lab) -> Figures:
    paying = merge(MONITORED, "workflows: {payout: {trigger: {event: {from_block: 1}}}}")
    async with behind(lab) as (rig, provider):
        for number in range(1, 21):
            rig.chain.orders(number, 1)
            rig.chain.mine(20)
        provider.habits = [Pruned(rig.chain.head - 150)]
        rig.variables["ARCHIVE"] = rig.chain.url
        await rig.apply(paying)
        await rig.launch(*SERVICES)
        await rig.incident("__history:main")
        skipped = await rig.value("SELECT block FROM rflow.cursors")
        await rig.apply(paying, {"networks": {"main": {"rpc": ["${MAIN_RPC}", "${ARCHIVE}"]}}})
        await completed(rig, 20)
        return {
            "blocks skipped with no archive": skipped,
            "% paid with one": 5 * len(set(rig.chain.payments())),
        }


async def fast_chain(lab: Lab) -> Figures:
    """Four blocks a second, 150 ms away, from 1,000 blocks behind."""
    async with behind(lab, Latency(0.15)) as (rig, provider):
        began = rig.chain.web3.eth.get_block("latest")["timestamp"]
        first = rig.chain.head

        async def mine() -> int:
            head = int(await provider.ask("eth_blockNumber"), 16) + 1
            await provider.ask("evm_mine", began + 1 + (head - first) // 4)
            return head

        async def keep_mining() -> None:
            started = time.monotonic()
            for count in range(1, 2000):
                await mine()
                await asyncio.sleep(started + count / 4 - time.monotonic())

        async def lag() -> int:
            return int(await provider.ask("eth_blockNumber"), 16) - await rig.value(
                "SELECT block FROM rflow.cursors"
            )

        async def is_at_head() -> bool:
            return await lag() <= 10

        await rig.apply(MONITORED, {"workflows": {"payout": {"trigger": {"event": {"from_block": first}}}}})
        for _ in range(1000):
            await mine()
        mining = asyncio.create_task(keep_mining())
        await rig.launch("admin", "executor", "monitor")
        started = time.monotonic()
        await rig.launch("indexer")
        caught_up = await when(is_at_head) - started
        await asyncio.sleep(3)
        before = provider.calls.total()
        started = time.monotonic()
        lags = []
        while time.monotonic() - started < 20:
            lags.append(await lag())
            await asyncio.sleep(0.2)
        mining.cancel()
        calls = (provider.calls.total() - before) / (time.monotonic() - started)
        return {"to the head, s": caught_up, "most blocks behind": max(lags), "calls a second": calls}


async def quiet_chain(lab: Lab) -> Figures:
    """Calls in a minute of 2 s blocks. The three deployments run side by side."""

    async def measure(*, has_paid: bool, by_socket: bool) -> float:
        async with behind(lab) as (rig, provider):
            if by_socket:
                rig.variables["MAIN_RPC"] = provider.socket_url
            await rig.apply(MONITORED)
            await rig.launch(*SERVICES)
            if has_paid:
                rig.chain.orders(1, 5)
                await completed(rig, 5)
            mine_every(rig, 2)
            await asyncio.sleep(25)
            before = provider.calls.total()
            await asyncio.sleep(60)
            assert bool(await rig.value("SELECT count(*) FROM rflow.sends WHERE NOT final")) is has_paid
            return provider.calls.total() - before

    idle, unfinal, by_socket = await asyncio.gather(
        measure(has_paid=False, by_socket=False),
        measure(has_paid=True, by_socket=False),
        measure(has_paid=False, by_socket=True),
    )
    return {
        "idle, calls a minute": idle,
        "awaiting finality, calls a minute": unfinal,
        "wss, calls a minute": by_socket,
    }


async def bulk(lab: Lab) -> Figures:
    async with behind(lab) as (rig, provider):
        await rig.apply(MONITORED)
        await rig.launch(*SERVICES)
        mine_every(rig, 2)
        before = provider.calls.total()
        rig.chain.orders(1, 250)
        await completed(rig, 250)
        assert_each_paid_once(rig.chain, 250)
        return {"calls for each payment": (provider.calls.total() - before) / 250}


async def busy_token(lab: Lab) -> Figures:
    """Ten blocks of 1,500 logs, and two more in each that the workflow wants."""
    where = "'${{ trigger.args.id in vars.ours }}'"
    trigger = f"{{event: {{contract: Emitter, name: Order, network: main, where: {where}}}}}"
    project = merge(
        {},
        on_order("{id: note, set: {}}", trigger=trigger),
        "{vars: {ours: [1, 2]}, config: {monitoring: {}}}",
    )
    async with behind(lab) as (rig, provider):
        await rig.apply(project)
        await rig.launch(*SERVICES)
        rig.chain.mine_on_demand(False)
        before = provider.bytes_sent
        for block in range(1, 11):
            rig.chain.orders(10, 1500, BOB)
            rig.chain.order(1, ALICE)
            rig.chain.order(2, ALICE)
            rig.chain.mine()
            await completed(rig, 2 * block)
        return {"kB a block": (provider.bytes_sent - before) / 10_000}


async def small_pool(lab: Lab) -> Figures:
    """With a block every 12 s."""
    async with behind(lab, SmallPool(16)) as (rig, provider):
        await rig.apply(MONITORED)
        await rig.launch(*SERVICES)
        rig.chain.orders(1, 200)
        mine_every(rig, 12)
        await completed(rig, 200)
        assert_each_paid_once(rig.chain, 200)
        return {"broadcasts for 200 payments": provider.calls["eth_sendRawTransaction"]}


async def failover(lab: Lab) -> Figures:
    """The primary is killed once some of 500 payments are made. The time runs from then until another is signed."""
    with running_cluster() as cluster:
        async with behind(lab, url=cluster.url) as (rig, _):
            await rig.apply(MONITORED, "networks: {main: {max_in_flight: 50}}")
            await rig.launch(*SERVICES)
            mine_every(rig, 1)
            rig.chain.orders(1, 500)
            await completed(rig, 100)
            started = time.monotonic()
            await asyncio.to_thread(cluster.fail_over)
            signed = await rig.value("SELECT count(*) FROM rflow.send_attempts")

            async def signs_again() -> bool:
                return await rig.value("SELECT count(*) FROM rflow.send_attempts") > signed

            back = await when(signs_again) - started
            await completed(rig, 500)
            assert_each_paid_once(rig.chain, 500)
            return {"working again, s": back}
