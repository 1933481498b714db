"""Real processes, real signals. What was paid is read from the chain."""

import asyncio
import random

import pytest

from tests.support.carriers import paying_orders
from tests.support.chain import ALICE, BOB, HOT, SUPPLY
from tests.support.projects import PAYOUT, on_order
from tests.support.sending import BOOK_AND_PAY, assert_each_paid_once
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")

FROM_GENESIS = "workflows: {payout: {trigger: {event: {from_block: 0}}}}"


async def test_200_events_give_200_payments_through_kills_at_named_points_and_at_random(rig, chain, sink):
    await rig.apply(BOOK_AND_PAY, FROM_GENESIS)
    chain.rpc("evm_setIntervalMining", 1)
    chain.mines_on_demand = False
    orders, dice = iter(range(1, 201, 20)), random.Random(2)

    async def killed_at(service, point):
        """Both replicas carry the fault, since either may lead."""
        pair = [rig.spawn(service, RFLOW_FAULT=point) for _ in range(2)]
        chain.orders(next(orders), 20)
        await until(lambda: any(process.popen.poll() == -9 for process in pair))
        for process in pair:
            process.kill()

    await killed_at("indexer", "indexer.before_cursor_commit")
    assert await rig.statuses() == []
    replicas = {"indexer": [rig.spawn("indexer") for _ in range(2)]}
    for point in ("send.after_nonce", "send.after_signing", "send.after_broadcast"):
        await killed_at("executor", point)

    replicas["executor"] = [rig.spawn("executor") for _ in range(2)]
    for first in orders:
        service = "executor" if first % 40 == 1 else "indexer"
        await asyncio.gather(*(process.url() for process in replicas[service]))
        chain.orders(first, 20)
        # Somewhere between the claim of these orders and the confirmation of their payments.
        table = dice.choice(
            ["workflow_runs", "step_attempts WHERE step_key = 'book'", "sends", "sends WHERE nonce >= 0"]
        )
        await until(lambda: rig.value(f"SELECT count(*) >= {first} FROM rflow.{table}"))  # noqa: B023
        victim = dice.randrange(2)
        replicas[service][victim].kill()
        replicas[service][victim] = rig.spawn(service)

    await rig.runs_in("completed", 200)
    assert_each_paid_once(chain, 200)
    assert await rig.statuses() == ["completed"] * 200
    keys = {(received.json["id"], received.headers["Idempotency-Key"]) for received in sink.received}
    assert sorted(id for id, _ in keys) == list(range(1, 201))


async def test_120_payments_go_in_a_few_batches_through_kills_and_the_bad_one_alone_is_a_dead_letter(
    rig, chain
):
    via = chain.deploy("Spreader").address
    chain.act_as(HOT, chain.token.functions.approve(via, 2 * SUPPLY))
    await rig.apply(paying_orders("hot", f"batch: {{max: 50, wait: 2s, via: '{via}'}}"), FROM_GENESIS)
    chain.orders(1, 70)
    chain.order(0, BOB, SUPPLY + 1)
    chain.orders(71, 49)
    await rig.start("indexer")
    await rig.runs_in("queued", 120)
    for point in ("send.after_nonce", "send.after_broadcast"):
        assert await rig.spawn("executor", RFLOW_FAULT=point).exit_code() == -9
    await rig.start("executor")
    await rig.runs_in("completed", 119)
    (bad,) = await rig.runs_in("dead_letter")
    assert (
        await rig.value("SELECT recipient FROM rflow.sends WHERE run_id = :id AND NOT is_carrier", id=bad)
        == BOB
    )
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in range(1, 120)]
    assert chain.nonce() <= 6


async def test_an_executor_frozen_past_its_lease_changes_nothing_when_it_wakes(rig, chain, sink):
    release = asyncio.Event()
    sink.hold("/book", release)
    sleeper = on_order("{id: pay, send_transaction: <PAY>}", "direct")
    await rig.apply(BOOK_AND_PAY, sleeper)
    await rig.start("indexer")
    # It freezes holding one run in mid-call, and the send loop with a nonce that it has yet to sign.
    frozen = rig.spawn("executor", RFLOW_FAULT="send.after_nonce:STOP")
    chain.order(amount=7)
    await frozen.until_frozen()
    release.set()
    await rig.start("executor")
    await rig.runs_in("completed", 2)
    await rig.stop("executor")
    work = ("workflow_runs", "step_attempts", "sends", "send_attempts")
    before, calls = await rig.dump(), len(sink.received)

    frozen.signal("CONT")
    await until(
        lambda: rig.value(
            "SELECT count(*) = 1 FROM rflow.heartbeats WHERE service = 'executor' AND expires_at > now()"
        )
    )
    frozen.signal("TERM")
    assert await frozen.exit_code() == 0
    after = await rig.dump()
    assert [after[table] for table in work] == [before[table] for table in work]
    assert (chain.payments(), chain.nonce(), len(sink.received)) == ([(ALICE, 7)] * 2, 2, calls)


async def test_a_process_frozen_inside_a_transaction_loses_its_locks(rig, chain):
    await rig.apply(PAYOUT, FROM_GENESIS)
    chain.orders(1, 3)
    frozen = rig.spawn("indexer", RFLOW_FAULT="indexer.before_cursor_commit:STOP")
    await frozen.until_frozen()
    await rig.start("indexer", "executor", RFLOW_LEASE="2s")
    await rig.runs_in("completed", 3)
    frozen.signal("CONT")
    frozen.signal("TERM")
    assert await frozen.exit_code() == 0
    assert await rig.statuses() == ["completed"] * 3
    assert_each_paid_once(chain, 3)


async def test_sigterm_lets_a_call_finish_and_hands_the_run_on(rig, chain, sink):
    release = asyncio.Event()
    sink.hold("/book", release)
    await rig.apply(BOOK_AND_PAY)
    await rig.start("indexer")
    executor = rig.spawn("executor", RFLOW_LEASE="1h")
    chain.order(amount=1)
    await until(lambda: sink.received)
    executor.signal("TERM")
    await until(lambda: any(event["event"] == "stopping" for event in executor.events()))
    release.set()
    assert await executor.exit_code() == 0
    await rig.start("executor")
    await rig.runs_in("completed")
    assert len(sink.received) == 1
    assert_each_paid_once(chain, 1)
