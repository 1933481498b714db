"""On these chains a block is finalized two blocks later, so a reorg that undoes a send is at most two deep."""

import asyncio

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE, BOB
from tests.support.projects import PAYOUT, manual, on_order
from tests.support.sending import waiting_for
from tests.support.waiting import until

ASKS = on_order("{id: pay, send_transaction: <PAY>, approval: {}}")
BOOKS = on_order(
    """
    - {id: book, http_call: {url: "${{ vars.sink }}/book", body: {}}, compensate: {http_call: {url: "${{ vars.sink }}/unbook", body: {}}}}
    - {id: pay, send_transaction: <PAY>, compensate: none}
    """,
    on_reorg="rollback",
)


async def paused_by(rig):
    return (await rig.get("workflows"))["items"][0]["paused_by"]


async def grace_passes(rig):
    await rig.sql("UPDATE rflow.anchors SET gone_at = gone_at - interval '5 minutes', look_at = now()")


async def paid_and_undone(rig, chain, *project):
    """Gives the order's bytes. Its payment's nonce has gone to a no-op, which is not yet final."""
    await rig.run(*project)
    order = chain.raw(chain.order(amount=7))
    await rig.runs_in("completed")
    chain.reorg(2)
    await rig.incident("__reorg:payout")
    await until(lambda: rig.value("SELECT status = 'replaced' FROM rflow.sends"))
    assert (chain.payments(), chain.nonce(), await paused_by(rig)) == ([], 1, "halt")
    return order


async def test_a_log_that_is_mined_again_unchanged_changes_nothing(rig, chain):
    await rig.run(ASKS)
    chain.mine()
    order = chain.raw(chain.order(amount=7))
    approval = await rig.pending_approval()
    chain.reorg(2, (order, 0))
    await until(lambda: rig.value("SELECT block_number = :moved FROM rflow.anchors", moved=chain.head - 1))
    await rig.change(f"approvals/{approval['id']}/approve")
    await rig.runs_in("completed")
    assert (await rig.sql("SELECT life FROM rflow.workflow_runs"), chain.payments()) == ([(0,)], [(ALICE, 7)])


async def test_a_run_without_a_nonce_is_orphaned_and_starts_over_when_its_log_returns(rig, chain):
    await rig.run(ASKS)
    order = chain.raw(chain.order(amount=7))
    (run_id,) = await rig.runs_in("waiting_approval")
    chain.reorg(1)
    await rig.reaches(run_id, "orphaned")
    assert ((await rig.get("approvals"))["items"], await paused_by(rig)) == ([], None)
    assert await rig.refusal(f"runs/{run_id}/retry") == "WRONG_STATE"
    chain.resend(order)
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    await rig.reaches(run_id, "completed")
    assert (await rig.statuses(), chain.payments()) == (["completed"], [(ALICE, 7)])


@pytest.mark.parametrize("has_paid", [False, True])
async def test_the_same_transactions_with_swapped_values_pay_the_canonical_ones_or_halt(rig, chain, has_paid):
    await rig.run(PAYOUT if has_paid else ASKS)
    chain.mine_on_demand(False)
    senders = zip(chain.web3.eth.accounts[1:], (ALICE, BOB), (2, 1), strict=True)
    first, second = (
        chain.raw(
            {
                "transactionHash": chain.send(
                    chain.emitter.functions.next(to), sender, gas=200_000, gasPrice=rank * 10**11
                )
            }
        )
        for sender, to, rank in senders
    )
    chain.mine()
    await until(lambda: len(chain.pool()) == 2) if has_paid else await rig.runs_in("waiting_approval", 2)
    chain.mine()
    await rig.runs_in("completed" if has_paid else "waiting_approval", 2)
    chain.reorg(2, (second, 0), (first, 1))
    chain.mine_on_demand(True)
    if has_paid:
        await rig.incident("__reorg:payout")
        await until(lambda: chain.nonce() == 2)
        assert (chain.payments(), len(await rig.statuses())) == ([], 2)
        return
    await until(
        lambda: rig.value(
            "SELECT count(*) = 2 FROM rflow.workflow_runs WHERE life = 1 AND status = 'waiting_approval'"
        )
    )
    for approval in (await rig.get("approvals"))["items"]:
        await rig.change(f"approvals/{approval['id']}/approve")
    await rig.runs_in("completed", 2)
    assert sorted(chain.payments()) == [(ALICE, 2), (BOB, 1)]


async def test_no_nonce_is_taken_for_a_log_that_is_gone_though_no_indexer_has_noticed(rig, chain):
    await rig.run(ASKS)
    chain.order()
    approval = await rig.pending_approval()
    await rig.stop("indexer")
    chain.reorg(1)
    await rig.change(f"approvals/{approval['id']}/approve")
    await waiting_for(rig, "not confirmed")
    await rig.start("indexer")
    await rig.runs_in("orphaned")
    assert chain.nonce() == 0


async def test_the_workflow_halts_before_the_same_payment_is_claimed_under_another_hash(rig, chain):
    await paid_and_undone(rig, chain, PAYOUT)
    chain.send(chain.emitter.functions.order(1, ALICE, 7), chain.web3.eth.accounts[1])
    chain.mine(2)
    await rig.runs_in("orphaned")
    assert (await rig.statuses(), chain.payments()) == (["orphaned"], [])
    await rig.change("workflows/payout/resume")
    await rig.runs_in("completed")
    assert (chain.payments(), await rig.open_incidents()) == ([(ALICE, 7)], [])


@pytest.mark.parametrize("blocks", [0, 2])
async def test_a_log_that_returns_unchanged_lifts_the_halt_and_is_paid_once(rig, chain, blocks):
    order = await paid_and_undone(rig, chain, PAYOUT)
    if blocks:
        chain.mine(blocks)
        await rig.runs_in("orphaned")
    chain.resend(order)
    await until(lambda: rig.value("SELECT NOT paused_by_halt FROM rflow.workflows"))
    chain.mine(2)
    await until(chain.payments)
    await rig.runs_in("completed")
    assert (chain.payments(), await rig.statuses(), await rig.open_incidents()) == (
        [(ALICE, 7)],
        ["completed"],
        [],
    )


async def test_on_reorg_rollback_compensates_only_after_the_grace_and_on_a_clear_answer(
    rig, chain, sink, proxy
):
    order = await paid_and_undone(rig, chain, BOOKS)
    chain.mine(2)
    await until(lambda: rig.value("SELECT final FROM rflow.sends"))
    await rig.turns("indexer", "chain")
    proxy.refuse("eth_getTransactionReceipt", "transaction indexing is in progress")
    await rig.turns("indexer", "chain", 1)
    await grace_passes(rig)
    await rig.turns("indexer", "chain", 2)
    assert await rig.statuses() == ["completed"]
    proxy.rules.clear()
    await rig.runs_in("rolled_back")
    await rig.change("workflows/payout/resume")
    chain.resend(order)
    await rig.sql("UPDATE rflow.anchors SET look_at = now()")
    assert "came back after its rollback" in await rig.incident("__halt:payout")
    assert (len(sink.at("/unbook")), chain.payments()) == (1, [])


async def test_a_payment_that_outlives_its_log_stands_and_the_next_one_is_refused(rig, chain):
    await rig.run(
        on_order(
            "[{id: pay, send_transaction: <PAY>}, {id: nap, delay: 1h}, {id: more, send_transaction: <PAY>}]"
        )
    )
    chain.order(amount=7)
    payment = (await rig.run_in("waiting_delay"))["step"]["pay"]["output"]["tx_hash"]
    chain.reorg(2, (chain.raw({"transactionHash": payment}), 0))
    await rig.incident("__reorg:payout")
    await rig.change("workflows/payout/resume")
    await rig.skip_delays()
    assert (await rig.run_in("dead_letter"))["error"]["kind"] == "reorg"
    assert chain.payments() == [(ALICE, 7)]


async def test_an_awaited_log_that_leaves_orphans_its_run_until_it_returns(rig, chain):
    await rig.run(
        manual(
            "[{id: hear, wait_for: <WAIT>}, {id: nap, delay: 1h}, {id: pay, send_transaction: <PAY_INPUT>}]"
        )
    )
    chain.pass_time(5)
    run_id = await rig.trigger()
    message = chain.raw(chain.message())
    await rig.reaches(run_id, "waiting_delay")
    chain.reorg(1)
    await rig.reaches(run_id, "orphaned")
    chain.resend(message)
    await rig.reaches(run_id, "waiting_delay")
    await rig.skip_delays()
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(ALICE, 1)]


async def test_a_recorded_send_that_reverts_when_mined_again_becomes_a_dead_letter(rig, chain):
    await rig.run(
        manual(
            "{id: pass, send_transaction: {network: main, signer: hot, contract: Gate, function: pass, args: [1, x]}}"
        )
    )
    run_id = (await rig.reaches(await rig.trigger(), "completed"))["id"]
    await rig.stop("executor")
    chain.reorg(1)
    chain.shut_gate(True)
    await rig.start("executor")
    await until(lambda: chain.nonce() == 1)
    chain.mine(2)
    assert "the gate is shut" in (await rig.reaches(run_id, "dead_letter"))["error"]["message"]
    chain.shut_gate(False)
    await rig.change(f"runs/{run_id}/retry")
    await rig.reaches(run_id, "completed")
    assert chain.passes() == [1]


async def test_logs_that_were_being_fetched_as_their_block_was_replaced_are_not_paid(rig, chain, proxy):
    await rig.run(PAYOUT)
    async with proxy.holding("eth_getLogs") as held:
        chain.order(1, ALICE)
        await held.wait()
        chain.reorg(1)
        chain.send(chain.emitter.functions.order(2, BOB, 5), chain.web3.eth.accounts[1])
    await rig.runs_in("completed")
    assert (await rig.statuses(), chain.payments()) == (["orphaned", "completed"], [(BOB, 5)])


async def test_a_block_that_is_gone_by_the_time_its_logs_are_asked_for_is_looked_up_again(rig, chain, proxy):
    await rig.run(PAYOUT)
    asked = asyncio.Event()

    async def too_late(log_filter):
        if not asked.is_set():
            asked.set()
            chain.reorg(2, (order, 0))
        return await proxy.ask("eth_getLogs", log_filter)

    await rig.stop("indexer")
    chain.mine()
    order = chain.raw(chain.order(amount=7))
    proxy.rules["eth_getLogs"] = too_late
    await rig.start("indexer")
    await rig.runs_in("completed")
    assert chain.payments() == [(ALICE, 7)]


async def test_a_much_lower_head_is_lag_and_no_reorg(rig, chain, proxy):
    await rig.run(ASKS, "networks: {main: {max_reorg_depth: 5}}")
    chain.mine(100)
    chain.order()
    await rig.runs_in("waiting_approval")
    proxy.rules["eth_getBlockByNumber"] = lambda block, full: proxy.ask(
        "eth_getBlockByNumber", hex(chain.head - 90) if block == "latest" else block, full
    )
    await rig.turns("indexer", "chain")
    proxy.rules.clear()
    chain.order(2)
    await rig.runs_in("waiting_approval", 2)
    assert await rig.sql("SELECT version FROM rflow.cursors") == [(0,)]


async def test_a_chain_that_was_started_anew_halts_the_network_and_says_so(rig, chain):
    chain.mine(3)
    await rig.run(PAYOUT)
    await until(lambda: rig.value("SELECT count(*) FROM rflow.blocks"))
    await rig.stop("indexer")
    await rig.sql("UPDATE rflow.blocks SET hash = '0x' || repeat('ab', 32)")
    await rig.start("indexer")
    assert "started anew" in await until(lambda: rig.value("SELECT halted FROM rflow.networks"))


async def test_a_reorg_of_the_first_block_seen_on_a_young_chain_halts_nothing(rig, chain):
    chain.mine()
    await rig.run(PAYOUT, "networks: {main: {max_reorg_depth: 1000}}")
    await until(lambda: rig.value("SELECT count(*) FROM rflow.blocks"))
    chain.pass_time(5)
    chain.reorg(2)
    await until(lambda: rig.value("SELECT reorgs > 0 OR halted IS NOT NULL FROM rflow.networks"))
    assert await rig.value("SELECT halted FROM rflow.networks") is None


@pytest.mark.parametrize(("tag", "blocks"), [("safe", 1), ("finalized", 2)])
async def test_a_named_depth_is_waited_for(rig, chain, tag, blocks):
    await rig.run(ASKS, {"networks": {"main": {"confirmations": tag}}})
    chain.order()
    chain.mine(blocks - 1)
    await rig.turns("indexer", "chain")
    assert await rig.statuses() == []
    chain.mine()
    await rig.runs_in("waiting_approval")


async def test_a_rescan_does_not_keep_a_reorg_from_rewinding_below_it(rig, chain):
    await rig.run(PAYOUT)
    chain.mine(3)
    await rig.indexed()
    await rig.change("cursors/payout/main/set", block=chain.head - 1)
    await rig.stop("indexer")
    order = chain.raw(chain.order(amount=7))
    chain.reorg(4, (order, 0))
    await rig.start("indexer")
    await rig.runs_in("completed")
    assert chain.payments() == [(ALICE, 7)]


HEAR = "{id: hear, wait_for: {event: {contract: Emitter, name: Message, network: main}}}"
NAP, PAY = "{id: nap, delay: 1h}", "{id: pay, send_transaction: <PAY>}"


def resubmit(chain, call):
    """The same call under another transaction hash."""
    chain.send(call, chain.web3.eth.accounts[1])


async def test_the_run_that_replaces_an_orphan_gets_the_log_that_it_had_taken(rig, chain, far_chain):
    await rig.run(on_order(f"[{HEAR.replace('main', 'far')}, {NAP}]"))
    chain.order()
    far_chain.pass_time(60)
    far_chain.message()
    await rig.runs_in("waiting_delay")
    chain.reorg(1)
    await rig.runs_in("orphaned")
    resubmit(chain, chain.emitter.functions.order(1, ALICE, 100))
    await rig.runs_in("waiting_delay")


@pytest.mark.parametrize("has_sent", [False, True])
async def test_an_awaited_log_that_returns_under_another_hash_does_not_strand_its_run(rig, chain, has_sent):
    first = "{id: lock, send_transaction: <PAY>}," if has_sent else ""
    await rig.run(on_order(f"[{first} {HEAR}, {NAP}, {PAY}]"))
    chain.order(amount=7)
    (run_id,) = await rig.runs_in("waiting_event")
    chain.message()
    await rig.reaches(run_id, "waiting_delay")
    chain.reorg(1)
    resubmit(chain, chain.emitter.functions.message(1, 1))
    if has_sent:
        await until(lambda: rig.value("SELECT life = 1 FROM rflow.workflow_runs"))
    else:
        await rig.reaches(run_id, "orphaned")
        await until(
            lambda: rig.value(
                "UPDATE rflow.anchors SET gone_at = gone_at - interval '5 minutes' RETURNING NOT EXISTS (SELECT FROM rflow.workflow_runs WHERE status = 'orphaned')"
            )
        )
    await rig.reaches(run_id, "waiting_delay")
    await rig.skip_delays()
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(ALICE, 7)] * (1 + has_sent)


async def test_a_wait_looks_back_to_where_a_reorg_has_put_its_trigger(rig, chain):
    await rig.run(on_order(f"[{NAP}, {HEAR}]"))
    chain.mine(2)
    order, message = chain.raw(chain.order()), chain.raw(chain.message())
    await rig.runs_in("waiting_delay")
    chain.reorg(4, (order, 0), (message, 1))
    await until(lambda: rig.value("SELECT block_number = :moved FROM rflow.anchors", moved=chain.head - 3))
    await rig.skip_delays()
    await rig.runs_in("completed")


async def test_a_revert_that_succeeds_when_mined_again_halts_and_is_not_sent_anew(rig, chain):
    await rig.run(
        manual(
            "{id: pass, send_transaction: {network: main, signer: hot, contract: Gate, function: pass, args: [1, x]}}"
        )
    )
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine()
    await rig.reaches(run_id, "dead_letter")
    with pytest.raises(ApplyRefused, match="not final"):
        await rig.apply("networks: {main: {chain_id: 5}}")
    chain.reorg(1)
    chain.shut_gate(False)
    await until(chain.pool)
    chain.mine()
    assert "PAID after all" in await rig.incident("__halt:job")
    await rig.change(f"runs/{run_id}/retry")
    await rig.change("workflows/job/resume")
    await rig.reaches(run_id, "completed")
    assert (chain.passes(), chain.nonce()) == ([1], 1)
