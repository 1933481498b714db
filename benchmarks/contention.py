"""The emergency stop, payments and triggers, each beside something heavy."""

import asyncio
import itertools
import math
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import aiohttp
import asyncpg

from benchmarks.lab import Deployment, Figures, Lab, when
from tests.support.chain import ALICE
from tests.support.projects import PAYOUT, manual, merge, on_order
from tests.support.rig import TOKEN

BULK = 10_000
NOTE = "{id: note, set: {}}"
PROJECT = merge(
    {},
    PAYOUT,
    manual(f"[{NOTE}, {{id: check, assert: {{that: false}}}}]", "fails"),
    manual(NOTE, "note"),
    manual(NOTE, "hook", trigger="{webhook: {secret: '${RFLOW_TOKEN}', scheme: bearer}}"),
)
_keys = itertools.count()


@asynccontextmanager
async def repeating(work: Callable[[], Awaitable[object]], count: int = 1) -> AsyncIterator[None]:
    """Has that many tasks do the work over and over. Each finishes its last round."""
    is_over = False

    async def repeat() -> None:
        while not is_over:
            await work()

    tasks = asyncio.gather(*(repeat() for _ in range(count)))
    try:
        yield
    finally:
        is_over = True
        await tasks


@asynccontextmanager
async def callers(rig: Deployment, kind: str, count: int) -> AsyncIterator[list[int]]:
    """The status of each reply, as that many callers send triggers or webhooks with rising keys."""
    statuses = []
    url = rig.urls["admin"] + ("/hooks/hook" if kind == "webhooks" else "/v1/workflows/note/trigger")

    async def call() -> None:
        key = f"order-{next(_keys)}"
        body = {} if kind == "webhooks" else {"confirm": True, "key": key}
        async with session.post(url, json=body, headers={"Idempotency-Key": key}) as reply:
            await reply.read()
            statuses.append(reply.status)

    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as session,
        repeating(call, count),
    ):
        yield statuses


async def _fail(rig: Deployment) -> None:
    """Waits until every run of `fails` is a dead letter."""
    query = "SELECT count(*) = :count FROM rflow.workflow_runs WHERE status = 'dead_letter'"
    await when(lambda: rig.value(query, count=BULK), 0.3)


@asynccontextmanager
async def _freezes(rig: Deployment) -> AsyncIterator[list[float]]:
    """The milliseconds that each freeze takes. It is lifted behind admin's back, so that the next can follow at once."""
    times = []

    async def freeze() -> None:
        started = time.monotonic()
        await rig.change("signers/hot/freeze")
        times.append(1000 * (time.monotonic() - started))
        await rig.sql("DELETE FROM rflow.signer_freezes")
        await asyncio.sleep(0.02)

    async with repeating(freeze):
        yield times


def _p99(times: list[float]) -> float:
    return sorted(times)[math.ceil(0.99 * len(times)) - 1]


async def emergency_stop(lab: Lab) -> Figures:
    figures = {}
    async with lab.deployment() as rig:
        await rig.apply(PROJECT)
        await rig.claim("fails", BULK)
        await rig.launch("admin", "executor")
        await _fail(rig)
        async with callers(rig, "triggers", 60), _freezes(rig) as times:
            await asyncio.sleep(8)
        figures["a freeze beside 60 callers, p99 ms"] = _p99(times)

        async with _freezes(rig) as times:
            await rig.change("runs/retry", workflow="fails")
        figures["a freeze beside a bulk retry, p99 ms"] = _p99(times)

        await _fail(rig)
        connection = await asyncpg.connect(rig.variables["DATABASE_URL"])
        await connection.execute("SET vacuum_cost_delay = 2")  # slow, so that it holds its locks for long
        tables = await rig.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'rflow'")

        async def vacuum() -> None:
            for (table,) in tables:
                await connection.execute(f"VACUUM (DISABLE_PAGE_SKIPPING, ANALYZE) rflow.{table}")

        async with repeating(vacuum), _freezes(rig) as times:
            await asyncio.sleep(5)
        await connection.close()
        figures["a freeze beside VACUUM, p99 ms"] = _p99(times)
    return figures


async def _pay(rig: Deployment, to: str = ALICE) -> float:
    """The seconds from an order to its payment on the chain."""
    nonce = rig.chain.nonce()
    await asyncio.to_thread(rig.chain.order, to=to)
    started = time.monotonic()

    async def is_paid() -> bool:
        return await asyncio.to_thread(rig.chain.nonce) > nonce

    return await when(is_paid, 0.02) - started


@asynccontextmanager
async def _payments(rig: Deployment) -> AsyncIterator[list[float]]:
    """The seconds that each takes, with one following another."""
    times = []

    async def pay() -> None:
        times.append(await _pay(rig))

    async with repeating(pay):
        yield times


async def bulk_changes(lab: Lab) -> Figures:
    """The console's polling goes on meanwhile, and someone triggers a run by hand five times a second."""
    figures = {}
    async with lab.deployment() as rig:
        await rig.apply(PROJECT)
        await rig.claim("fails", BULK)
        await rig.launch("admin", "indexer", "executor")
        await _fail(rig)
        await _pay(rig)

        async def use_the_api() -> None:
            await rig.trigger("note")
            await rig.get("status")
            await asyncio.sleep(0.2)

        async def measure(name: str, path: str, **fields: object) -> None:
            async with _payments(rig) as times, repeating(use_the_api):
                started = time.monotonic()
                reply = await rig.post(path, workflow="fails", **fields)
                figures[f"{name}: the call, s"] = time.monotonic() - started
            assert reply.json()["plan"]["details"]["count"] == BULK, reply.text[:500]
            figures[f"{name}: the longest payment, ms"] = 1000 * max(times)

        await measure("a retry's plan", "runs/retry")
        await rig.change("workflows/fails/pause")
        await measure("a retry", "runs/retry", confirm=True)
        await measure("a cancel", "runs/cancel", confirm=True)
    return figures


async def many_callers(lab: Lab) -> Figures:
    """Each number of callers has two spells, in turn. No executor runs, so that admin has a core."""
    figures = {}
    async with lab.deployment() as rig:
        await rig.apply(PROJECT)
        await rig.launch("admin")
        for kind in ("triggers", "webhooks"):
            rates: dict[int, list[float]] = {6: [], 60: []}
            errors = 0
            for count in (6, 6, 60, 60, 6):
                started = time.monotonic()
                async with callers(rig, kind, count) as statuses:
                    await asyncio.sleep(3)
                rates[count].append(len(statuses) / (time.monotonic() - started))
                errors += sum(status >= 300 for status in statuses)
            few = statistics.mean(rates[6][1:])  # the first spell opens the connections
            figures[f"{kind} from 6, a second"] = few
            figures[f"{kind} from 60, % of that"] = 100 * statistics.mean(rates[60]) / few
            figures[f"{kind}: errors"] = errors
    return figures


async def heavy_expressions(lab: Lab) -> Figures:
    """A for_each of 4,000 items that each filter the list, and a `where` that filters it for each of 2,000 logs."""
    among = "vars.list | select('gt', {}) | list | length"
    each = {"items": "${{ vars.list }}", "parallel": 20}
    heavy = manual(
        [{"id": "count", "for_each": each, "set": {"n": f"${{{{ {among.format('item')} }}}}"}}], "heavy"
    )
    event = {"contract": "Emitter", "name": "Order", "network": "main"}
    where = f"${{{{ {among.format('trigger.args.amount')} < 0 }}}}"
    picky = on_order(NOTE, "picky", trigger={"event": {**event, "where": where}})
    paying = {
        "workflows": {"payout": {"trigger": {"event": {"where": f"${{{{ trigger.args.to == '{ALICE}' }}}}"}}}}
    }
    figures = {}
    async with lab.deployment() as rig:
        await rig.apply(PAYOUT, paying, heavy, picky, {"vars": {"list": list(range(4000))}})
        await rig.launch("admin", "indexer", "executor")
        usual = statistics.median([await _pay(rig) for _ in range(7)])
        epochs = "SELECT sum(epoch) FROM rflow.leases"
        before = await rig.value(epochs)

        async def measure(name: str, cause: str) -> None:
            async with _payments(rig) as times:
                await asyncio.sleep(12)
            assert any(cause in reason for reason in (await rig.get("status"))["reasons"]), cause
            figures[f"a payment beside {name}, most ms over its usual"] = 1000 * (max(times) - usual)

        run_id = await rig.trigger("heavy")
        await measure("the for_each", "slowed by heavy")
        lost = await rig.value("SELECT epoch - 1 FROM rflow.workflow_runs WHERE id = :id", id=run_id)
        await rig.change(f"runs/{run_id}/cancel")
        rig.chain.orders(1, 2000, rig.chain.owner)
        await measure("the `where`", "behind with the trigger of picky")
        figures["leases lost"] = lost + float(await rig.value(epochs) - before)
    return figures
