"""Operators' pauses and the circuit breaker."""

from tests.support.breakers import breaker_is, time_out_breaker
from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import manual, on_order
from tests.support.waiting import until

PAY_IF_UP = on_order(
    "[{id: book, http_call: {url: '${{ vars.sink }}/book'}}, {id: pay, send_transaction: <PAY>}]",
    circuit_breaker="{failure_threshold: 3, reset_timeout: 1h}",
)


async def head_seen(rig):
    await until(lambda: rig.value("SELECT head = :head FROM rflow.networks", head=rig.chain.head))


async def test_a_pause_sees_a_send_in_flight_through_and_loses_no_event(rig, chain):
    await rig.run(on_order("[{id: pay, send_transaction: <PAY>}, {id: after, set: {}}]"))
    chain.mine_on_demand(False)
    chain.orders(1, 1)
    chain.mine()
    await until(chain.pool)
    await rig.change("workflows/payout/pause")
    chain.orders(2, 2)
    chain.mine()
    held = await rig.run_in("queued")
    await head_seen(rig)
    assert (held["step"]["pay"]["status"], await rig.statuses()) == ("completed", ["queued"])
    chain.mine_on_demand(True)
    await rig.change("workflows/payout/resume")
    await rig.runs_in("completed", 3)
    assert sorted(chain.payments()) == [(ALICE, 1), (ALICE, 2), (ALICE, 3)]


async def test_a_send_held_by_a_pause_takes_no_nonce_and_follows_a_correction(rig, chain):
    project = manual(
        "{id: pay, send_transaction: {network: main, signer: hot, to: '${{ vars.to }}', value: 5}}"
    )
    chain.rpc("anvil_setBalance", HOT, "0x0")
    await rig.run(project, {"vars": {"to": ALICE}})
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_tx")
    await rig.change("workflows/job/pause")
    chain.rpc("anvil_setBalance", HOT, hex(10**18))
    await rig.sql("UPDATE rflow.sends SET retry_at = NULL")
    await rig.apply(project, {"vars": {"to": BOB}})
    await rig.change("workflows/job/resume")
    await rig.reaches(run_id, "completed")
    assert [chain.web3.eth.get_balance(address) for address in (ALICE, BOB)] == [0, 5]


async def test_three_failures_open_the_breaker_and_events_meanwhile_run_after_it_closes(rig, chain, sink):
    sink.answer("/book", 400)
    await rig.run(PAY_IF_UP)
    chain.orders(1, 3)
    await breaker_is(rig, "open")
    chain.orders(4, 3)
    chain.orders(7, 2)
    await head_seen(rig)
    assert (await rig.statuses(), await rig.open_incidents()) == (["dead_letter"] * 3, ["__circuit:payout"])

    await time_out_breaker(rig)
    await rig.runs_in("dead_letter", 4)
    await breaker_is(rig, "open")
    assert len(await rig.statuses()) == 4

    sink.answer("/book", 200)
    await time_out_breaker(rig)
    await rig.runs_in("completed", 4)
    assert sorted(chain.payments()) == [(ALICE, amount) for amount in (5, 6, 7, 8)]
    assert await rig.open_incidents() == []
