"""Watching many addresses on a busy chain, handing addresses out, and sweeping behind a provider's limits."""

import asyncio
import time
from typing import Any

import aiohttp

from benchmarks.lab import Deployment, Figures, Lab, peak_megabytes, when
from benchmarks.providers import behind, mine_every
from rflow_journal.presence import SERVICES
from tests.support.deposits import BOOK, COIN, COLD, PHRASE, SETS, Depositor, crediting, derive, ready, sweep
from tests.support.providers.limits import LimitByCall, NarrowRanges
from tests.support.providers.provider import Habit, Provider
from tests.support.rig import TOKEN

_TRANSFERS = 1500  # in a block, each a transaction of its own: half of coin and half of a token
_BLOCKS = 10
_EMPTY_BLOCKS = 5  # before those, from which the indexer learns when blocks are due
_BLOCK_TIME = 2
_DEPOSITS = 40
_IS_READ = "SELECT block >= :head FROM rflow.cursors WHERE active"
_FIRST = 0x10000  # the number of the first address, above the precompiles


class _Replay(Habit):
    """Shows blocks that were mined beforehand one at a time, since mining them would take the indexer's cores."""

    def __init__(self) -> None:
        self.head = 0
        self.calls = 0  # without the polls for the head

    async def on_call(self, method: str, params: list, go_on: Any) -> Any:
        if method == "eth_getBlockByNumber" and params[0] == "latest":
            return await go_on(method, [hex(self.head), params[1]])
        self.calls += 1
        return await go_on(method, params)


async def _mine_busy_blocks(rig: Deployment, provider: Provider) -> None:
    """Each pays 100 addresses of either set, and 1,400 of neither."""
    chain = rig.chain
    sender = Depositor(chain).address
    chain.mine_on_demand(False)
    began = chain.web3.eth.get_block("latest")["timestamp"] + _BLOCK_TIME * (_EMPTY_BLOCKS + 1)
    for block in range(-_EMPTY_BLOCKS, _BLOCKS):
        for number in range(_TRANSFERS if block >= 0 else 0):
            to = f"{_FIRST + number + 2_000_000 * (number >= 100):040x}"
            coin = {"to": f"0x{to}", "value": "0x1"}
            token = {"to": chain.token.address, "data": f"0xa9059cbb{to:0>64}{1:064x}"}
            fields = {
                "from": sender,
                "gas": hex(100_000),
                "gasPrice": hex(10**11),
                "nonce": hex(block * _TRANSFERS + number),
            }
            await provider.ask("eth_sendTransaction", fields | (coin if number % 2 else token))
        await provider.ask("evm_mine", began + block * _BLOCK_TIME)


async def watching(lab: Lab) -> Figures:
    figures = {}
    replay = _Replay()
    async with behind(lab, replay) as (rig, provider):
        replay.head = first = rig.chain.head
        await _mine_busy_blocks(rig, provider)
        cases = {
            "100 addresses": (0, 100),
            "1,000,000 addresses": (0, 10**6),
            "every transfer a deposit": (1, _TRANSFERS),
        }
        for place, (name, (is_all, size)) in enumerate(cases.items()):
            replay.head = first
            heard = f"to: watched{place}, tokens: [native, Token], from_block: {first + 1}"
            project = crediting(name=f"credit{place}", heard=heard) | {
                "signers": {},
                "address_sets": {f"watched{place}": {}},
            }
            await rig.sql("TRUNCATE rflow.blocks")
            await rig.apply(project)
            await rig.sql(
                f"""INSERT INTO rflow.set_members (set_name, address, key)
                SELECT 'watched{place}', '0x' || lpad(to_hex({_FIRST} + n + 2000000 * {is_all} * (n >= 100)::int), 40, '0'), n
                FROM generate_series(0, {size - 1}) n"""
            )
            await rig.sql("ANALYZE rflow.set_members")
            (indexer,) = await rig.launch("indexer")
            waits = []
            began = await when(lambda: rig.value("SELECT count(*) FROM rflow.blocks"))
            for block in range(_EMPTY_BLOCKS + _BLOCKS):
                due = began + block * _BLOCK_TIME
                await asyncio.sleep(max(due - time.monotonic(), 0))
                if block == _EMPTY_BLOCKS:
                    replay.calls = 0
                replay.head += 1
                waits.append(await when(lambda: rig.value(_IS_READ, head=replay.head)) - due)
            claimed = len(await rig.statuses(f"credit{place}"))
            assert claimed == _BLOCKS * (_TRANSFERS if is_all else 100), claimed
            peak = peak_megabytes(indexer)
            indexer.kill()
            await rig.sql("DELETE FROM rflow.leases")
            figures |= {
                f"{name}: calls for each block": replay.calls / _BLOCKS,
                f"{name}: the slowest block to its claims, s": max(waits),
                f"{name}: the indexer's peak, MB": peak,
            }
    few, many = (figures[f"{name}: calls for each block"] for name in list(cases)[:2])
    return figures | {"calls with 1,000,000, % of those with 100": 100 * many / few}


async def deriving(lab: Lab) -> Figures:
    figures = {}
    async with (
        lab.deployment() as rig,
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as session,
    ):
        rig.variables["PHRASE"] = PHRASE
        await rig.apply(SETS)
        await rig.launch("executor", "admin")
        await ready(rig)
        addresses = set()

        async def ask(keys: list[str]) -> None:
            for key in keys:
                url = f"{rig.urls['admin']}/v1/address-sets/customers/derive"
                async with session.post(url, json={"key": key, "confirm": True}) as reply:
                    addresses.add((await reply.json())["result"]["address"])

        for callers, each in ((1, 500), (20, 150)):
            started = time.monotonic()
            await asyncio.gather(
                *(ask([f"{callers}-{one}-{n}" for n in range(each)]) for one in range(callers))
            )
            figures[f"{callers} caller(s), derivations/s"] = callers * each / (time.monotonic() - started)
        assert len(addresses) == 3500
    return figures


async def sweeping(lab: Lab) -> Figures:
    """Forty deposits, half of them tokens, each to another address."""
    figures = {}
    for name, habits in (("no limit", []), ("25 calls a second", [LimitByCall(25), NarrowRanges()])):
        async with behind(lab, *habits) as (rig, provider):
            rig.variables["PHRASE"] = PHRASE
            customer = Depositor(rig.chain)
            await rig.apply(crediting(BOOK, sweep()))
            await rig.launch(*SERVICES)
            await ready(rig)
            addresses = [await derive(rig, key) for key in range(_DEPOSITS)]
            mine_every(rig, 2)
            before, started = provider.served, time.monotonic()
            for number, address in enumerate(addresses):
                (customer.coin if number % 2 else customer.tokens)(address, COIN)

            async def is_done(rig: Deployment = rig) -> bool:
                return await rig.completed("credit") == _DEPOSITS

            figures[f"{name}: 40 deposits credited and swept, s"] = await when(is_done, 0.2) - started
            figures[f"{name}: calls for each"] = (provider.served - before) / len(addresses)
            assert rig.chain.balance(COLD) == 20 * COIN and rig.chain.web3.eth.get_balance(COLD) > 19.9 * COIN
    return figures
