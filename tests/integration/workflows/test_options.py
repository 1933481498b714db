"""on_failure, matrix and concurrency, with events and sends."""

from tests.support.chain import ALICE
from tests.support.projects import manual, on_order
from tests.support.waiting import until

NAP = "{id: nap, delay: 1h}"


async def test_continue_after_a_mined_revert_waits_until_it_is_final(rig, chain):
    await rig.run(
        manual("""
        - {id: pass, send_transaction: {network: main, signer: hot, contract: Gate, function: pass, args: [1, x]}, on_failure: continue}
        - {id: refund, if: "${{ steps.pass.error }}", send_transaction: <PAY_INPUT>}
        """)
    )
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    await until(chain.pool)
    chain.shut_gate(True)
    chain.mine()
    await until(
        lambda: rig.value(
            "SELECT true FROM rflow.sends, rflow.workflow_runs r WHERE sends.status = 'reverted' AND due_at IS NULL"
        )
    )
    assert (await rig.show(run_id))["step"]["pass"]["status"] == "waiting_tx"
    chain.mine_on_demand(True)
    chain.mine(2)
    await rig.reaches(run_id, "completed")
    assert chain.payments() == [(ALICE, 1)]


async def test_a_trigger_is_expanded_once_whatever_the_matrix_becomes(rig, chain):
    def project(matrix):
        trigger = "{event: {contract: Emitter, name: Order, network: main, where: '${{ matrix.n != 0 }}'}}"
        return on_order("{id: note, set: {}}", matrix=matrix, trigger=trigger)

    await rig.run(project("{n: [0, 1, 2], side: [buy, sell]}"))
    chain.order(1)
    await rig.runs_in("completed", 4)
    await rig.apply(project("{n: [3]}"))
    await rig.sql("UPDATE rflow.cursors SET block = 0, version = version + 1")
    chain.order(2)
    await rig.indexed()
    runs = [
        (run["trigger"]["args"]["id"], *run["matrix"].values()) for run in (await rig.get("runs"))["items"]
    ]
    assert runs[::-1] == [(1, 1, "buy"), (1, 1, "sell"), (1, 2, "buy"), (1, 2, "sell"), (2, 3)]


async def test_skip_claims_the_trigger_and_runs_nothing(rig, chain):
    await rig.run(on_order(NAP, concurrency="{limit: 2, on_conflict: skip}"))
    chain.orders(1, 3)
    await rig.runs_in("waiting_delay", 2)
    assert await rig.statuses() == ["waiting_delay", "waiting_delay", "skipped"]


async def test_supersede_spares_a_run_that_took_a_nonce(rig, chain):
    await rig.run(
        manual(f"[{NAP}, {{id: pay, send_transaction: <PAY_INPUT>}}]", concurrency="{on_conflict: supersede}")
    )
    chain.mine_on_demand(False)
    await rig.reaches(await rig.trigger(amount=1), "waiting_delay")
    await rig.reaches(await rig.trigger(amount=2), "waiting_delay")
    await rig.skip_delays()
    await until(chain.pool)
    await rig.trigger(amount=3)
    last = await rig.trigger(amount=4)
    assert await rig.statuses() == ["superseded", "waiting_tx", "superseded", "queued"]
    chain.mine()
    await rig.reaches(last, "waiting_delay")
    assert chain.payments() == [(ALICE, 2)]
