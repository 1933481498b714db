import pytest

from tests.support.projects import manual, on_order
from tests.support.proxy import Refusal
from tests.support.waiting import until

EVENT = "event: {contract: Emitter, name: Message, network: main}"
BY_ID = EVENT + ", match: {id: '${{ trigger.args.id }}'}"


def waiting(options=BY_ID, before=""):
    return on_order(f"[{before} {{id: wait, wait_for: {{{options}}}}}]")


async def heard(rig, run_id):
    return (await rig.reaches(run_id, "completed"))["step"]["wait"]["output"]["args"]["amount"]


async def all_joined(rig, count=1):
    await until(
        lambda: rig.value("SELECT count(*) >= :n FROM rflow.waits WHERE joined AND status = 'open'", n=count)
    )


async def test_each_wait_takes_the_log_that_matches_it(rig, chain):
    await rig.run(waiting(BY_ID + ", where: '${{ event.args.amount >= trigger.args.amount * 10 }}'"))
    chain.orders(1, 2)
    first, second = await rig.runs_in("waiting_event", 2)
    await all_joined(rig, 2)
    for id, amount in ((2, 19), (3, 30), (2, 21)):
        chain.message(id, amount)
    assert await heard(rig, second) == 21
    assert (await rig.show(first))["status"] == "waiting_event"


async def test_a_wait_sees_a_log_from_before_its_step_but_not_from_before_its_trigger(rig, chain):
    await rig.run(waiting(before="{id: nap, delay: 1h},"))
    chain.message(1, 5)
    chain.order(1)
    (run_id,) = await rig.runs_in("waiting_delay")
    chain.message(1, 6)
    chain.message(1, 7)
    chain.mine(150)
    await rig.skip_delays()
    assert await heard(rig, run_id) == 6


async def test_a_log_that_came_while_the_indexer_was_down_past_the_timeout_still_counts(rig, chain):
    await rig.run(waiting(BY_ID + ", timeout: 10m"))
    chain.orders(1, 2)
    served, forgotten = await rig.runs_in("waiting_event", 2)
    await all_joined(rig, 2)
    await rig.stop("indexer")
    chain.mine(100)
    chain.message(1, 5)
    chain.pass_time(3600)
    chain.mine(100)
    await rig.start("indexer")
    assert await heard(rig, served) == 5
    assert (await rig.reaches(forgotten, "dead_letter"))["error"]["kind"] == "timeout"


async def test_a_wait_times_out_by_its_scan_and_not_by_the_clock(rig, chain):
    await rig.run(
        waiting(BY_ID + ", timeout: 1h, on_timeout: proceed"), "networks: {main: {confirmations: 2}}"
    )
    chain.order()
    chain.mine(2)
    await all_joined(rig)
    chain.pass_time(7200)
    await until(lambda: rig.value("SELECT block = :block FROM rflow.wait_scans", block=chain.head - 2))
    assert await rig.statuses() == ["waiting_event"]
    chain.mine(2)
    output = (await rig.run_in("completed"))["step"]["wait"]["output"]
    assert (output["timed_out"], output["args"]) == (True, None)


@pytest.mark.parametrize(("shared", "amounts"), [("false", [5, 6]), ("true", [5, 5, 5])])
async def test_one_log_satisfies_one_run_oldest_first_unless_it_is_shared(rig, chain, shared, amounts):
    await rig.run(waiting(f"{EVENT}, shared: {shared}"))
    chain.orders(1, 3)
    run_ids = await rig.runs_in("waiting_event", 3)
    await all_joined(rig, 3)
    chain.message(9, 5)
    chain.message(9, 6)
    assert [await heard(rig, run_id) for run_id in run_ids[: len(amounts)]] == amounts
    assert await rig.value("SELECT count(*) FROM rflow.waits WHERE status = 'open'") == 3 - len(amounts)


async def test_a_log_that_one_run_took_is_not_found_again_by_a_later_look_back(rig, chain):
    await rig.run(waiting(EVENT, before="{id: nap, if: '${{ trigger.args.id == 2 }}', delay: 1h},"))
    chain.orders(1, 2)
    chain.message(9, 5)
    await rig.runs_in("completed")
    (late,) = await rig.runs_in("waiting_delay")
    await rig.skip_delays()
    await all_joined(rig)
    chain.message(9, 6)
    assert await heard(rig, late) == 6


async def test_a_run_is_not_satisfied_by_its_own_trigger(rig, chain):
    await rig.run(waiting("event: {contract: Emitter, name: Order, network: main}"))
    chain.order(1)
    await all_joined(rig)
    chain.order(2, amount=7)
    assert await heard(rig, (await rig.runs_in("completed"))[0]) == 7


async def test_a_run_without_a_block_looks_back_by_time(rig, chain):
    await rig.run(manual(f"[{{id: nap, delay: 1h}}, {{id: wait, wait_for: {{{EVENT}}}}}]"))
    chain.message(1, 5)
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_delay")
    await rig.sql("UPDATE rflow.workflow_runs SET triggered_at = triggered_at + interval '30 minutes'")
    chain.mine(20)
    chain.pass_time(3600)
    chain.message(1, 6)
    chain.mine(30)
    await rig.skip_delays()
    assert await heard(rig, run_id) == 6


async def test_a_where_that_raises_never_leads_to_the_failure_branch(rig, chain):
    await rig.run(
        on_order(f"""
        - {{id: wait, wait_for: {{{BY_ID}, where: "${{{{ 1 // event.args.amount }}}}"}}, on_failure: continue}}
        - {{id: refund, send_transaction: <PAY>}}
        """)
    )
    chain.order()
    chain.message(1, 0)
    assert "division by zero" in (await rig.run_in("dead_letter"))["error"]["message"]
    assert chain.payments() == []


async def test_a_look_back_that_the_node_cannot_serve_holds_up_no_other_wait(rig, chain, proxy, monkeypatch):
    monkeypatch.setattr("rflow_indexer.waits.scan._NEIGHBOURHOOD", 20)
    await rig.run(manual("{id: hear, wait_for: <WAIT>}"))
    await rig.stop("indexer")
    await rig.reaches(await rig.trigger(id=1), "waiting_event")
    chain.mine(100)
    recent = (await rig.reaches(await rig.trigger(id=2), "waiting_event"))["id"]
    await rig.sql(
        "UPDATE rflow.waits SET since_time = NULL, scanned_block = CASE WHEN run_id = :id THEN :head ELSE 0 END",
        id=recent,
        head=chain.head,
    )

    async def pruned(log_filter):
        if "fromBlock" in log_filter:
            raise Refusal("history has been pruned")
        return await proxy.ask("eth_getLogs", log_filter)

    proxy.rules["eth_getLogs"] = pruned
    chain.message(2)
    await rig.start("indexer")
    await rig.reaches(recent, "completed")
