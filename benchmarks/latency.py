"""How long one run waits, with nothing else to do and beside trouble."""

import asyncio
import random
import statistics
import time

import aiohttp

from benchmarks.lab import Deployment, Figures, Lab, when
from benchmarks.workloads import DEFAULT_POLL, SLOW_CALL, THREE_SETS
from tests.support.chain import ALICE, HOT
from tests.support.projects import PAYOUT, manual

HOOK = manual(
    "{id: call, http_call: {url: '${{ vars.sink }}/mark'}}",
    "hook",
    trigger="{webhook: {secret: '${RFLOW_TOKEN}', scheme: bearer}}",
)


async def _webhooks(rig: Deployment, count: int) -> list[float]:
    """Milliseconds from sending each webhook to its step's arrival at the sink. That includes accepting it."""

    async def marks() -> list[float]:
        return (await rig.api.get(f"{rig.sink.url}/marks")).json()

    before, sent = len(await marks()), []
    for number in range(1, count + 1):
        sent.append(time.monotonic())
        (await rig.api.post(f"{rig.urls['admin']}/hooks/hook", json={})).raise_for_status()
        await asyncio.sleep(0.07)

        async def has_arrived(number: int = number) -> bool:
            return len(await marks()) >= before + number

        await when(has_arrived)
    return [1000 * (mark - start) for start, mark in zip(sent, (await marks())[before:], strict=True)]


async def _events(rig: Deployment) -> list[float]:
    """Milliseconds from the mining of each event until the node announces its payment."""
    chain, dice, sends = rig.chain, random.Random(1), []
    # Polling for the payment would take a core from the services just while they are timed.
    async with aiohttp.ClientSession() as session, session.ws_connect(chain.url) as socket:
        await socket.send_json(
            {"jsonrpc": "2.0", "id": 1, "method": "eth_subscribe", "params": ["newPendingTransactions"]}
        )
        await socket.receive_json(timeout=60)
        for nonce in range(1, 22):
            await asyncio.sleep(dice.random())  # so that events fall anywhere in the poll interval
            order = chain.emitter.functions.orders(nonce, 1, ALICE).transact({"from": chain.owner})
            mined = time.monotonic()
            heard = [(await socket.receive_json(timeout=60))["params"]["result"] for _ in range(2)]
            sends.append(1000 * (time.monotonic() - mined))
            assert heard[0] == order.to_0x_hex()
            payment = chain.web3.eth.get_transaction(heard[1])
            assert (payment["from"], payment["nonce"]) == (HOT, nonce - 1)
    return sends


async def over_a_socket(lab: Lab) -> Figures:
    async with lab.deployment() as rig:
        socket = {"networks": {"main": {"rpc": rig.chain.url.replace("http", "ws")}}}
        await rig.apply(PAYOUT, DEFAULT_POLL, socket)
        await rig.launch("indexer", "executor")
        return {"mined event to broadcast, p50 ms": statistics.median(await _events(rig))}


async def when_idle(lab: Lab) -> Figures:
    async with lab.deployment() as rig:
        await rig.apply(HOOK, PAYOUT, DEFAULT_POLL)
        await rig.launch("admin", "indexer", "executor", "monitor")
        await _webhooks(rig, 5)
        hooks = await _webhooks(rig, 200)
        sends = await _events(rig)
    return {
        "webhook to first HTTP step, p50 ms": statistics.median(hooks),
        "webhook to first HTTP step, p99 ms": statistics.quantiles(hooks, n=100)[-1],
        "mined event to broadcast with a 1 s poll, p50 ms": statistics.median(sends),
        "mined event to broadcast with a 1 s poll, longest ms": max(sends[1:]),
    }


async def beside_trouble(lab: Lab) -> Figures:
    figures = {}
    for workflow, runs, what in (
        ("job", 60_000, "a backlog of 60,000"),
        ("slow", 3000, "3,000 calls to a slow host"),
    ):
        async with lab.deployment() as rig:
            await rig.apply(HOOK, THREE_SETS, SLOW_CALL)
            await rig.claim(workflow, runs)
            await rig.launch("admin", "executor")
            figures[f"webhook to first step beside {what}, longest ms"] = max(await _webhooks(rig, 20))
            assert await rig.completed(workflow) < runs
    return figures
