"""Work per second, beside a peer."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from eth_account import Account
from web3 import HTTPProvider, Web3

from benchmarks import ponder_peer
from benchmarks.lab import Deployment, Figures, Lab, when
from benchmarks.workloads import DEFAULT_POLL, FROM_GENESIS, SLOW_CALL, THREE_CALLS, THREE_SETS, write_history
from rflow_executor.runner.pool import MAX_RUNS_PER_WORKFLOW
from tests.support.carriers import payee, paying_a_list, paying_orders, rows
from tests.support.chain import ALICE, HOT, HOT_KEY, SUPPLY, Chain
from tests.support.projects import PAYOUT


def _beside(peer: str, unit: str, ours: float, theirs: float) -> Figures:
    return {f"rflow, {unit}/s": ours, f"{peer}, {unit}/s": theirs, "ratio": ours / theirs}


async def _beside_dbos(lab: Lab, project: dict, runs: int, *sink: str) -> Figures:
    async with lab.deployment() as rig:
        await rig.apply(project)
        await rig.launch("executor")
        await rig.runs_per_second("job", 500)
        ours = await rig.runs_per_second("job", runs)
    command = [sys.executable, "-m", "benchmarks.dbos_peer", await lab.new_database(), "600", *sink]
    return _beside(
        "DBOS", "runs", ours, float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    )


async def http_steps(lab: Lab) -> Figures:
    figures = await _beside_dbos(lab, THREE_CALLS, 10_000, lab.url)
    bare = await _aiohttp_loop(lab.url, 10_000)
    return figures | {"a bare aiohttp loop, runs/s": bare, "% of that": 100 * figures["rflow, runs/s"] / bare}


async def _aiohttp_loop(url: str, runs: int) -> float:
    """The same three calls, as many at once as an executor makes, with nothing stored."""
    numbers = iter(range(runs))

    async def work(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            for _ in range(3):
                async with session.post(url, json={"n": number}) as reply:
                    await reply.json()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        started = time.monotonic()
        await asyncio.gather(*(work(session) for _ in range(MAX_RUNS_PER_WORKFLOW)))
        return runs / (time.monotonic() - started)


async def set_steps(lab: Lab) -> Figures:
    return await _beside_dbos(lab, THREE_SETS, 30_000)


async def _mined(chain: Chain, nonce: int) -> float:
    async def is_mined() -> bool:
        return chain.nonce() >= nonce

    return await when(is_mined)


async def sends(lab: Lab) -> Figures:
    """rflow's time runs from the sending of the events' own transaction, and both end when the last is mined."""
    async with lab.deployment() as rig:
        chain, count = rig.chain, 6000
        await rig.apply(PAYOUT, DEFAULT_POLL, "networks: {main: {max_in_flight: 2000}}")
        processes = await rig.launch("indexer", "executor")
        chain.mine_on_demand(False)
        chain.rpc("evm_setIntervalMining", 1)
        started = time.monotonic()
        for first in range(1, count, 1000):
            chain.orders(first, 1000)
        ours = count / (await _mined(chain, count) - started)
        assert sorted(amount for _, amount in chain.payments()) == list(range(1, count + 1))
        for process in processes:
            process.kill()
        return _beside("a web3 loop", "sends", ours, await _web3_loop(chain))


async def _web3_loop(chain: Chain) -> float:
    """How many transfers a second it builds, signs, sends and gets mined."""
    web3, account, count, first = (
        Web3(HTTPProvider(chain.url)),
        Account.from_key(HOT_KEY),
        1000,
        chain.nonce(),
    )
    token, started = web3.eth.contract(chain.token.address, abi=chain.token.abi), time.monotonic()
    for nonce in range(first, first + count):
        transaction = token.functions.transfer(ALICE, nonce).build_transaction(
            {"from": account.address, "nonce": nonce}
        )
        web3.eth.send_raw_transaction(account.sign_transaction(transaction).raw_transaction)
    return count / (await _mined(chain, first + count) - started)


async def _batched(rig: Deployment, count: int, start: Callable[[], Awaitable[Any]]) -> float:
    """Payments a second, from their start until the last is mined. They are of 1 to `count` units."""
    chain = rig.chain
    first, total, started = (
        len(chain.payments()),
        chain.balance(ALICE) + count * (count + 1) // 2,
        time.monotonic(),
    )
    await start()

    async def is_paid() -> bool:
        return chain.balance(ALICE) >= total

    rate = count / (await when(is_paid, every=0.2) - started)
    await when(
        lambda: rig.value("SELECT NOT EXISTS (SELECT FROM rflow.workflow_runs WHERE settled_at IS NULL)"), 0.5
    )
    assert sorted(amount for _, amount in chain.payments()[first:]) == list(range(1, count + 1))
    return rate


async def batches(lab: Lab) -> Figures:
    """As `sends`, for four lists side by side and then for a run to each event. Gas is for payees new to the token."""
    async with lab.deployment() as rig:
        chain, each, events = rig.chain, 6000, 10_000
        via = chain.deploy("Spreader").address
        chain.act_as(HOT, chain.token.functions.approve(via, SUPPLY))
        batch = f"batch: {{max: 100, wait: 2s, via: '{via}'}}"
        lists = (
            paying_a_list("hot", batch, name="batched"),
            paying_a_list("hot", name="single", each="parallel: 100"),
        )
        await rig.apply(paying_orders("hot", batch), *lists, DEFAULT_POLL)
        processes = await rig.launch("indexer", "executor", "admin")
        chain.mine_on_demand(False)
        chain.rpc("evm_setIntervalMining", 1)

        async def send_lists() -> None:
            for first in range(1, 4 * each, each):
                await rig.trigger(
                    "batched", rows=rows((ALICE, amount) for amount in range(first, first + each))
                )

        async def send_events() -> None:
            for first in range(1, events, 1000):
                chain.orders(first, 1000)

        of_lists = await _batched(rig, 4 * each, send_lists)
        of_events = await _batched(rig, events, send_events)
        gas = {}
        for place, name in enumerate(("batched", "single")):
            run_id = await rig.trigger(
                name, rows=rows((payee(100 * place + number), 1) for number in range(100))
            )
            outputs = (await rig.reaches(run_id, "completed"))["step"]["pay"]["output"]
            gas[f"gas for each payment, {name}"] = sum(output["gas_used"] for output in outputs) / 100
        for process in processes:
            process.kill()
        theirs = await _web3_loop(chain)
        by_event = {
            "a run for each, payments/s": of_events,
            "a run for each, times the loop": of_events / theirs,
        }
        return _beside("a web3 loop", "payments", of_lists, theirs) | by_event | gas


async def backfill(lab: Lab) -> Figures:
    async with lab.deployment() as rig:
        chain, count = rig.chain, 50_000
        blocks = write_history(chain, count)
        await rig.apply(DEFAULT_POLL)
        (indexer,) = await rig.launch("indexer")
        started = time.monotonic()
        await rig.apply(FROM_GENESIS, DEFAULT_POLL)
        ours = count / (
            await when(lambda: rig.value("SELECT block >= :last FROM rflow.cursors", last=blocks[-1]))
            - started
        )
        assert await rig.value("SELECT count(*) FROM rflow.workflow_runs") == count
        indexer.kill()
        started = time.monotonic()
        read = sum(
            len(chain.emitter.events.Order.get_logs(from_block=first, to_block=first + 9))
            for first in blocks[:50:10]
        )
        figures = _beside("web3 get_logs", "logs", ours, read / (time.monotonic() - started))
        ponder = await ponder_peer.logs_per_second(lab, chain, blocks, count)
        return figures | {"Ponder, logs/s": ponder, "times Ponder": ours / ponder}


async def four_executors(lab: Lab) -> Figures:
    rates = {}
    for executors in (1, 4):
        async with lab.deployment() as rig:
            await rig.apply(SLOW_CALL)
            await rig.launch(*["executor"] * executors)
            rates[executors] = await rig.runs_per_second("slow", 1200 * executors)
    return {
        "one executor, runs/s": rates[1],
        "four executors, runs/s": rates[4],
        "ratio": rates[4] / rates[1],
    }
