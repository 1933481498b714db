"""Each shape of work at one size and at ten times that. It reads /proc, so it needs Linux."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from benchmarks.lab import Deployment, Figures, Lab, peak_megabytes, when
from tests.support.chain import ALICE
from tests.support.projects import PAY_INPUT, declared, manual, on_order, parse

NOTE = "{id: note, set: {}}"
CALL = {"http_call": {"url": "${{ vars.sink }}/", "body": {"n": "${{ item }}"}}}
SEND = {"send_transaction": {**parse(PAY_INPUT), "args": [ALICE, "${{ item }}"]}}
# A shape prepares its work at a size, and gives the part that is timed.
Shape = Callable[[Deployment, int], Awaitable[Callable[[], Awaitable[object]]]]


async def _reaches(rig: Deployment, run_id: str, status: str) -> None:
    query = "SELECT status = :status FROM rflow.workflow_runs WHERE id = :id"
    await when(lambda: rig.value(query, status=status, id=run_id), 0.02)


async def _run(rig: Deployment, **given: object) -> str:
    run_id = await rig.trigger(**given)
    await _reaches(rig, run_id, "completed")
    return run_id


async def _completed(rig: Deployment, count: int) -> None:
    query = "SELECT sum(runs) >= :count FROM rflow.run_tallies WHERE status = 'completed'"
    await when(lambda: rig.value(query, count=count), 0.02)


def _each(action: dict[str, Any], parallel: int, **more: object) -> dict[str, Any]:
    items = {"items": "${{ trigger.input.list }}", "parallel": parallel}
    return manual([{"id": "each", "for_each": items, **action, **more}])


async def for_each(lab: Lab) -> Figures:
    """Sends go 100 at a time, with a block every second. Calls go 20 at a time. The list is the run's input."""
    figures = {}
    for name, project in (("sends", _each(SEND, 100)), ("calls", _each(CALL, 20))):
        rates = {}
        for count in (1000, 10_000):
            async with lab.deployment() as rig:
                await rig.apply(project)
                _, executor = await rig.launch("admin", "executor")
                await _run(rig, list=[1])
                rig.chain.mine_on_demand(False)
                rig.chain.rpc("evm_setIntervalMining", 1)
                started = time.monotonic()
                await _run(rig, list=list(range(count)))
                rates[count] = figures[f"{count:,} {name}, a second"] = count / (time.monotonic() - started)
                assert name == "calls" or rig.chain.nonce() == count + 1
                figures[f"{count:,} {name}, the executor's peak MB"] = peak_megabytes(executor)
        figures[f"{name}: the rate at 10,000 as % of that at 1,000"] = 100 * rates[10_000] / rates[1000]
    return figures


async def _approval_and_rollback(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    await rig.apply(_each(SEND, 100, approval={}, compensate=CALL))

    async def work() -> None:
        run_id = await rig.trigger(list=list(range(size)))
        await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
        await _reaches(rig, run_id, "completed")
        await rig.get(f"runs/{run_id}", items=100)
        await rig.change(f"runs/{run_id}/rollback")
        await _reaches(rig, run_id, "rolled_back")
        await rig.get(f"runs/{run_id}/rollback-log", items=100)

    return work


async def _long_lineage(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    await rig.apply(manual(NOTE))
    run_id = await _run(rig)
    for _ in range(size):
        run_id = (await rig.change(f"runs/{run_id}/replay"))["result"]["new_run_id"]
        await _reaches(rig, run_id, "completed")

    async def work() -> None:
        for _ in range(10):
            await rig.get(f"runs/{run_id}")
            (await rig.post(f"runs/{run_id}/rollback")).raise_for_status()

    return work


async def _many_steps(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    async def work() -> None:
        await rig.apply(
            manual([{"id": f"s{n}", **parse(f"send_transaction: {PAY_INPUT}")} for n in range(size)])
        )
        await _run(rig)

    return work


async def _long_poll(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    poll = {"until": "${{ output.body.count >= trigger.input.goal }}", "every": "1ms"}
    await rig.apply(manual([{"id": "ask", "poll": poll, "http_call": {"url": "${{ vars.sink }}/count"}}]))
    start = (await rig.api.get(f"{rig.sink.url}/count")).json()["count"]
    return lambda: _run(rig, goal=start + size)


async def _factory_children(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    """Each order's recipient counts as a child. The last is the emitter itself, whose message is then heard."""
    first = rig.chain.head + 1
    for number in range(size - 1):
        rig.chain.order(to=rig.chain.web3.to_checksum_address(f"0x{number + 1000:040x}"))
    rig.chain.order(to=rig.chain.emitter.address)
    rig.chain.message()
    rig.chain.mine(70)
    child = declared(Child=rig.chain.emitter)
    factory = {"contract": "Emitter", "event": "Order", "arg": "to"}
    child["contracts"]["Child"]["deployments"]["main"] = {"factory": factory, "start_block": first}
    trigger = {"event": {"contract": "Child", "name": "Message", "network": "main", "from_block": first}}

    async def work() -> None:
        await rig.apply(child, on_order(NOTE, trigger=trigger))
        await _completed(rig, 1)

    return work


async def _open_waits(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    """None has a `match`, so each log could go to any."""
    await rig.apply(manual("{id: hear, wait_for: {event: {contract: Emitter, name: Order, network: main}}}"))
    await rig.claim("job", size)
    await when(lambda: rig.value("SELECT count(*) = :size FROM rflow.waits WHERE joined", size=size))

    async def work() -> None:
        rig.chain.orders(1, size)
        await _completed(rig, size)

    return work


async def _many_workflows(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    async def work() -> None:
        await rig.apply(*(on_order(NOTE, f"w{number}") for number in range(size)))
        await rig.cursors_placed()
        rig.chain.order()
        await _completed(rig, size)
        await rig.get("status")

    return work


async def _lists(rig: Deployment, size: int) -> Callable[[], Awaitable[object]]:
    """Among that many sends and audit rows. Each filter but the first matches none, which is the longest search."""
    await rig.apply(_each(SEND, 1), manual(NOTE, "quiet"))
    await _run(rig, list=[1])
    await rig.copy_rows(
        "sends", size, id="gen_random_uuid()", external_id="gen_random_uuid()", nonce="n", final="true"
    )
    await rig.copy_rows("operator_audit", size // 2, plan_id="NULL")
    await rig.sql("ANALYZE")
    nobody = "0x" + "9" * 40
    filters = ("", "workflow=quiet", f"recipient={nobody}", "since=2100-01-01T00:00:00Z", "pending=true")
    paths = [*(f"sends?{each}" for each in filters), "audit", "audit?workflow=quiet", "audit?kind=read"]

    async def work() -> None:
        for path in paths * 3:
            (await rig.api.get(path)).raise_for_status()

    return work


SHAPES: dict[str, tuple[Shape, int]] = {
    "a for_each's approval, views and rollback": (_approval_and_rollback, 200),
    "a long lineage": (_long_lineage, 10),
    "many steps": (_many_steps, 15),
    "a long poll": (_long_poll, 5),
    "factory children": (_factory_children, 100),
    "open waits on one event": (_open_waits, 300),
    "many workflows": (_many_workflows, 30),
    "sends ls and audit ls": (_lists, 10_000),
}


async def shapes(lab: Lab) -> Figures:
    figures = {}
    for name, (shape, size) in SHAPES.items():
        seconds = []
        peaks = []
        for each in (size, 10 * size):
            async with lab.deployment() as rig:
                await rig.apply()
                processes = await rig.launch("admin", "indexer", "executor")
                work = await shape(rig, each)
                started = time.monotonic()
                await work()
                seconds.append(time.monotonic() - started)
                peaks.append(max(map(peak_megabytes, processes)))
        figures[f"{name}, {size:,} to {10 * size:,}: times the time"] = seconds[1] / seconds[0]
        figures[f"{name}: times the memory"] = peaks[1] / peaks[0]
    return figures
