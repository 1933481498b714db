"""on_failure, matrix and concurrency."""

from tests.support.chain import ALICE
from tests.support.projects import manual, on_order
from tests.support.waiting import until

FAIL = "{id: check, assert: {that: false, message: broken}}"
NAP = "{id: nap, delay: 1h}"


async def test_continue_hands_the_error_to_later_steps(rig):
    await rig.run(
        manual("""
        - {id: fine, set: {}, on_failure: continue}
        - {id: check, assert: {that: false, message: broken}, on_failure: continue}
        - {id: note, set: {errors: ["${{ steps.fine.error }}", "${{ steps.check.error.message }}"]}}
        """)
    )
    steps = (await rig.reaches(await rig.trigger(), "completed"))["step"]
    assert (steps["check"]["status"], steps["note"]["output"]) == ("failed", {"errors": [None, "broken"]})


async def test_a_steps_dead_letter_overrides_the_workflow(rig):
    await rig.run(manual(FAIL[:-1] + ", on_failure: dead_letter}", on_failure="halt"))
    await rig.reaches(await rig.trigger(), "dead_letter")
    assert (await rig.get("workflows"))["items"][0]["paused_by"] is None


async def test_halt_pauses_the_workflow_with_an_incident_until_it_is_resumed(rig, sink):
    alerting = {
        "config": {"monitoring": {"notify": "ops"}},
        "notifications": {"channels": {"ops": {"webhook": {"url": sink.url}}}},
    }
    await rig.run(manual(FAIL, on_failure="halt"), alerting)
    await rig.start("monitor")
    await rig.reaches(await rig.trigger(), "failed")
    assert (await rig.get("workflows"))["items"][0]["paused_by"] == "halt"
    assert await rig.refusal("workflows/job/trigger") == "WORKFLOW_PAUSED"
    await rig.change("workflows/job/resume")
    await until(lambda: len(sink.received) == 2)
    assert [(notice.json["subject"], notice.json["state"]) for notice in sink.received] == [
        ("__halt:job", "firing"),
        ("__halt:job", "resolved"),
    ]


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


async def test_queue_counts_parked_runs_and_keeps_trigger_order_per_key(rig):
    await rig.run(manual(NAP, concurrency="{key: '${{ trigger.input.who }}'}"))
    for who in (ALICE, ALICE.lower(), "bob", ALICE):
        await rig.trigger(who=who)
    await rig.runs_in("waiting_delay", 2)
    assert await rig.statuses() == ["waiting_delay", "queued", "waiting_delay", "queued"]
    await rig.skip_delays()
    await rig.runs_in("completed", 2)
    await rig.runs_in("waiting_delay")
    assert await rig.statuses() == ["completed", "waiting_delay", "completed", "queued"]


async def test_a_changed_limit_applies_to_the_runs_that_are_waiting(rig):
    await rig.run(manual(NAP, concurrency="1"))
    for _ in range(4):
        await rig.trigger()
    await rig.apply(manual(NAP, concurrency="2"))
    await rig.runs_in("waiting_delay", 2)
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE blocked") == 2
    await rig.apply(manual(NAP))
    await rig.runs_in("waiting_delay", 4)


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
