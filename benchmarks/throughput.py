"""Work per second, beside a peer."""

import subprocess
import sys
import time

from eth_account import Account
from web3 import HTTPProvider, Web3

from benchmarks.lab import Figures, Lab, when
from benchmarks.workloads import DEFAULT_POLL, FROM_GENESIS, SLOW_CALL, THREE_CALLS, THREE_SETS, write_history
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
    return await _beside_dbos(lab, THREE_CALLS, 10_000, lab.url)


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


async def batches(lab: Lab) -> Figures:
    """As `sends`, with a run for each payment. Gas is measured apart, for payees who hold none of the token yet."""
    async with lab.deployment() as rig:
        chain, count = rig.chain, 20_000
        via = chain.deploy("Spreader").address
        chain.act_as(HOT, chain.token.functions.approve(via, SUPPLY))
        batch = f"batch: {{max: 50, wait: 2s, via: '{via}'}}"
        lists = (
            paying_a_list("hot", batch, name="batched"),
            paying_a_list("hot", name="single", each="parallel: 50"),
        )
        await rig.apply(paying_orders("hot", batch), *lists, DEFAULT_POLL)
        processes = await rig.launch("indexer", "executor")
        chain.mine_on_demand(False)
        chain.rpc("evm_setIntervalMining", 1)
        started = time.monotonic()
        for first in range(1, count, 1000):
            chain.orders(first, 1000)

        async def is_paid() -> bool:
            return chain.balance(ALICE) >= count * (count + 1) // 2

        ours = count / (await when(is_paid, every=0.1) - started)
        assert sorted(amount for _, amount in chain.payments()) == list(range(1, count + 1))
        processes += await rig.launch("admin")
        gas = {}
        for place, name in enumerate(("batched", "single")):
            run_id = await rig.trigger(
                name, rows=rows((payee(50 * place + number), 1) for number in range(50))
            )
            outputs = (await rig.reaches(run_id, "completed"))["step"]["pay"]["output"]
            gas[f"gas for each payment, {name}"] = sum(output["gas_used"] for output in outputs) / 50
        for process in processes:
            process.kill()
        return _beside("a web3 loop", "payments", ours, await _web3_loop(chain)) | gas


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
        return _beside("web3 get_logs", "logs", ours, read / (time.monotonic() - started))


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
