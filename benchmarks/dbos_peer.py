"""`python -m benchmarks.dbos_peer DATABASE_URL RUNS [SINK]` prints DBOS's runs per second, in the faster of its two styles."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import urllib3
import uvloop
from dbos import DBOS

DATABASE_URL, RUNS, SINK = sys.argv[1], int(sys.argv[2]), "".join(sys.argv[3:])
AT_ONCE = 16
pool, sessions = urllib3.PoolManager(maxsize=AT_ONCE), []


@DBOS.step()
def step(number: int) -> object:
    return pool.request("POST", SINK, json={"n": number}).json() if SINK else number


@DBOS.workflow()
def three_steps(number: int) -> None:
    for _ in range(3):
        step(number)


@DBOS.step()
async def async_step(number: int) -> object:
    if not SINK:
        return number
    async with sessions[0].post(SINK, json={"n": number}) as reply:
        return await reply.json()


@DBOS.workflow()
async def three_async_steps(number: int) -> None:
    for _ in range(3):
        await async_step(number)


def on_threads() -> float:
    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(three_steps, range(2 * AT_ONCE)))
        started = time.monotonic()
        list(threads.map(three_steps, range(RUNS)))
    return RUNS / (time.monotonic() - started)


async def on_tasks() -> float:
    async def work() -> None:
        for number in numbers:
            await three_async_steps(number)

    async with aiohttp.ClientSession() as session:
        sessions.append(session)
        numbers, started = iter(range(RUNS)), time.monotonic()
        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
        return RUNS / (time.monotonic() - started)


DBOS(config={"name": "peer", "system_database_url": DATABASE_URL, "log_level": "ERROR"})
DBOS.launch()
print(max(on_threads(), uvloop.run(on_tasks())))
DBOS.destroy()
