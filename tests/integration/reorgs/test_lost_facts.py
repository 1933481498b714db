"""Every chain fact that a run has relied on is watched. On these chains a block is final two blocks later."""

import pytest

from tests.support.chain import ALICE
from tests.support.lineages import call, flagged, plan_of, replay
from tests.support.projects import PAYOUT, calling, declared, manual, on_order, passing
from tests.support.waiting import until

NAP = "{id: nap, delay: 1h}"
SWAP = f"{{id: swap, {calling('Market', 'swap')}}}"
PAY_SWAPPED = f"{{id: pay, {passing('${{ steps.swap.events[0].args.amount }}')}}}"
TIMES_OUT = "{id: hear, wait_for: {event: {contract: Emitter, name: Message, network: main}, timeout: 1h, on_timeout: proceed}}"
REFUND = f"{{id: refund, if: '${{{{ steps.hear.timed_out }}}}', {passing(1)}}}"


async def test_a_deposit_that_has_left_the_chain_is_not_refunded(rig, chain):
    book = call("book")[:-1] + f", compensate: {{{passing(1)}}}}}"
    await rig.run(on_order(f"[{book}, {{id: check, assert: {{that: false}}}}]", on_failure="rollback"))
    await rig.change("signers/hot/freeze")
    chain.order()
    await until(lambda: rig.value("SELECT true FROM rflow.sends"))
    await rig.stop("indexer")
    chain.reorg(1)
    await rig.change("signers/hot/unfreeze")
    await rig.turns()
    assert chain.passes() == []
    await rig.start("indexer")
    (run_id,) = await rig.runs_in("rollback_failed")
    assert (chain.passes(), await flagged(rig)) == ([], {run_id})
    await rig.incident("__reorg:payout")


async def swap_again_for_3(rig, chain, market, depth):
    chain.reorg(depth)
    chain.send(market.functions.setRate(3))
    await until(
        lambda: rig.value("SELECT count(*) = 0 FROM rflow.sends WHERE NOT was_undone OR status = 'pending'")
    )


async def test_a_later_step_takes_what_a_send_logs_when_it_is_mined_again(rig, chain):
    market = chain.deploy("Market")
    await rig.run(declared(Market=market), manual(f"[{SWAP}, {NAP}, {PAY_SWAPPED}]"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_delay"))["id"]
    await swap_again_for_3(rig, chain, market, 1)
    await rig.reaches(run_id, "waiting_delay")
    await rig.skip_delays()
    await rig.reaches(run_id, "completed")
    assert chain.passes() == [3]


async def test_a_run_that_has_paid_by_a_log_of_its_own_send_is_flagged_when_that_changes(rig, chain):
    market = chain.deploy("Market")
    await rig.run(declared(Market=market), manual(f"[{SWAP}, {PAY_SWAPPED}]"))
    run_id = (await rig.reaches(await rig.trigger(), "completed"))["id"]
    await swap_again_for_3(rig, chain, market, 2)
    await rig.incident("__halt:job")
    assert (chain.passes(), await flagged(rig)) == ([1000], {run_id})


async def test_a_poll_that_has_posted_what_a_send_logged_is_flagged_when_that_changes(rig, chain):
    market = chain.deploy("Market")
    book = "http_call: {url: '${{ vars.sink }}', body: '${{ steps.swap.events }}'}, poll: {until: false, every: 1h}"
    await rig.run(declared(Market=market), manual(f"[{SWAP}, {{id: book, {book}}}]"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_delay"))["id"]
    await swap_again_for_3(rig, chain, market, 1)
    assert await flagged(rig) == {run_id}


def message(chain):
    data = chain.emitter.encode_abi("message", [1, 1])
    return {"from": chain.owner, "to": chain.emitter.address, "data": data}


async def test_a_time_out_is_checked_again_in_the_very_turn_that_finds_the_reorg(rig, chain):
    job = manual(f"[{TIMES_OUT}, {NAP}, {REFUND}]")
    await rig.run(job)
    run_id = (await rig.reaches(await rig.trigger(), "waiting_event"))["id"]
    chain.pass_time(5)
    chain.pass_time(3700)
    await rig.reaches(run_id, "waiting_delay")
    follower = rig.services["indexer"]._followers[chain.chain_id]
    await follower._loop.finish()
    chain.reorg(1, (message(chain), 0))
    while await follower._tick():
        pass
    assert await rig.value("SELECT status FROM rflow.waits") == "matched"


@pytest.mark.parametrize("has_refunded", [False, True])
async def test_a_time_out_is_taken_back_when_a_reorg_brings_the_log_in_time(rig, chain, has_refunded):
    await rig.run(manual(f"[{TIMES_OUT}, {REFUND}]" if has_refunded else f"[{TIMES_OUT}, {NAP}, {REFUND}]"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_event"))["id"]
    chain.pass_time(5)
    chain.pass_time(3700)
    await rig.reaches(run_id, "completed" if has_refunded else "waiting_delay")
    chain.reorg(1 + has_refunded, (message(chain), 0))
    if has_refunded:
        await rig.incident("__halt:job")
        assert await flagged(rig) == {run_id}
        return
    await rig.turns("indexer", "chain")
    await until(lambda: rig.value("SELECT status = 'waiting_delay' FROM rflow.workflow_runs"))
    await rig.skip_delays()
    run = await rig.reaches(run_id, "completed")
    assert (chain.passes(), run["step"]["hear"]["output"]["timed_out"]) == ([], False)


async def test_a_trigger_that_changes_after_it_was_booked_is_neither_booked_again_nor_paid(rig, chain, sink):
    await rig.run(on_order(f"[{call('book')}, {NAP}, {{id: pay, send_transaction: <PAY>}}]"))
    order = chain.raw(chain.send(chain.emitter.functions.next(ALICE)))
    (run_id,) = await rig.runs_in("waiting_delay")
    chain.reorg(1)
    chain.rpc("anvil_setStorageAt", chain.emitter.address, "0x0", f"0x{2:064x}")
    chain.resend(order)
    await rig.incident("__reorg:payout")
    await rig.turns("indexer", "chain")
    assert (await rig.statuses(), await flagged(rig), len(sink.at("/book"))) == (["orphaned"], {run_id}, 1)


async def test_a_superseded_run_starts_again_when_its_rival_is_orphaned(rig, chain):
    await rig.run(
        on_order(f"[{NAP}, {{id: pay, send_transaction: <PAY>}}]", concurrency="{on_conflict: supersede}")
    )
    chain.order(id=1, amount=7)
    (first,) = await rig.runs_in("waiting_delay")
    chain.order(id=2, amount=8)
    await rig.reaches(first, "superseded")
    chain.reorg(1)
    await rig.reaches(first, "waiting_delay")
    await rig.skip_delays()
    await rig.reaches(first, "completed")
    assert chain.payments() == [(ALICE, 7)]


async def test_a_replay_makes_the_payment_that_a_reorg_made_void(rig, chain):
    await rig.run(manual(f"[{{id: first, {passing(1)}}}, {{id: second, {passing(2)}}}]"))
    run_id = (await rig.reaches(await rig.trigger(), "completed"))["id"]
    chain.reorg(2)
    chain.send(chain.gate.functions.bar(1, True))
    await until(lambda: chain.nonce() == 2)
    chain.send(chain.gate.functions.bar(1, False))
    chain.mine(2)
    await rig.reaches(run_id, "dead_letter")
    await rig.reaches(await replay(rig, run_id), "completed")
    assert chain.passes() == [2, 1]


async def test_each_run_that_a_reorg_took_the_trigger_from_is_named(rig, chain):
    await rig.run(PAYOUT)
    chain.mine_on_demand(False)
    chain.orders(1, 3)
    chain.mine()
    await until(lambda: len(chain.pool()) == 3)
    chain.mine()
    paid = set(await rig.runs_in("completed", 3))
    chain.reorg(
        2, *((chain.raw(log), 1) for log in chain.token.events.Transfer.get_logs(from_block=chain.head))
    )
    await rig.incident("__reorg:payout")
    assert (
        await flagged(rig)
        == set((await plan_of(rig, "workflows/payout/resume"))["details"]["flagged"])
        == paid
    )
    await until(lambda: rig.value("SELECT bool_and(was_undone AND status = 'confirmed') FROM rflow.sends"))
    await rig.change("runs/close", flagged=True, reason="written off")
    assert (await flagged(rig), len(chain.payments())) == (set(), 3)


async def test_a_replay_does_not_book_a_changed_log_again_or_lose_its_flag(rig, chain, sink):
    await rig.run(manual(f"[{{id: fee, {passing(1)}}}, {{id: hear, wait_for: <WAIT>}}, {call('book')}]"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_event"))["id"]
    chain.message()
    await rig.reaches(run_id, "completed")
    run_id = (await rig.reaches(await replay(rig, run_id), "completed"))["id"]
    chain.reorg(1)
    chain.message(amount=3)
    await rig.incident("__reorg:job")
    assert await rig.refusal(f"runs/{run_id}/replay") == "WRONG_STATE"
    assert (await flagged(rig), len(sink.at("/book"))) == ({run_id}, 2)


async def test_a_compensation_for_a_lost_trigger_is_flagged_when_a_reorg_makes_it_void(rig, chain):
    book = call("book")[:-1] + f", compensate: {{{passing(1)}}}}}"
    await rig.run(on_order(f"[{book}, {NAP}]", on_reorg="rollback"), "networks: {main: {reorg_grace: 0}}")
    chain.order()
    (run_id,) = await rig.runs_in("waiting_delay")
    chain.reorg(1)
    await rig.reaches(run_id, "rolled_back")
    chain.reorg(1)
    chain.shut_gate(True)
    await until(lambda: chain.nonce() == 1)
    chain.mine(2)
    assert (await until(lambda: flagged(rig)), chain.passes()) == ({run_id}, [])


async def test_a_completed_run_is_flagged_while_its_payment_is_void_and_its_log_away(rig, chain):
    await rig.run(on_order(f"{{id: pay, {passing(1)}}}", on_reorg="rollback"))
    chain.order()
    (run_id,) = await rig.runs_in("completed")
    chain.reorg(2)
    await until(lambda: chain.nonce() == 1)
    chain.mine(2)
    await until(lambda: rig.value("SELECT final FROM rflow.sends"))
    shown = await rig.get(f"runs/{run_id}")
    assert (shown["flags"], chain.passes()) == (["it is completed, but a reorg has undone step pay"], [])


async def test_a_log_that_returns_is_not_paid_again_by_the_workflow_that_replaced_its_payer(rig, chain):
    steps = f"{{id: pay, {passing(1)}}}"
    await rig.run(on_order(steps, "old"))
    order = chain.raw(chain.order())
    await rig.runs_in("completed")
    payment = chain.raw(chain.gate.events.Passed.get_logs(from_block=0)[0])
    await rig.apply(on_order(steps, "new"))
    chain.reorg(2, (payment, 0))
    await until(lambda: flagged(rig))
    chain.resend(order)
    skipped = await rig.run_in("skipped", "new")
    assert "of old has paid for it" in skipped["error"]["message"]
    assert chain.passes() == [1]
