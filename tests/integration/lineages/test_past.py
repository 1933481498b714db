"""Each repair must see all that a lineage has done and decided."""

import asyncio

import pytest

from tests.support.chain import ALICE
from tests.support.lineages import PAY, call, completed, plan_of, replay
from tests.support.projects import manual, passing
from tests.support.waiting import until

FAILS = "{id: check, assert: {that: '${{ vars.ok }}'}}"
NOT_OK = {"vars": {"ok": False}}


def branching(second="large"):
    return manual(f"""
        - {{id: small, if: "${{{{ trigger.input.amount < vars.limit }}}}", {passing(1)}}}
        - {{id: {second}, if: "${{{{ trigger.input.amount >= vars.limit }}}}", {passing(2)}}}
    """)


async def test_a_replay_does_not_take_the_other_branch(rig, chain):
    await rig.run(branching(), {"vars": {"limit": 10}})
    run_id = await completed(rig, amount=5)
    await rig.apply(branching("renamed"), {"vars": {"limit": 1}})
    assert await rig.refusal(f"runs/{run_id}/replay") == "DEFINITION_CHANGED"
    await rig.apply(branching(), {"vars": {"limit": 1}})
    await rig.reaches(await replay(rig, run_id), "completed")
    assert chain.passes() == [1]


async def test_an_edit_while_one_branch_is_in_flight_does_not_open_the_other(rig, chain):
    await rig.run(branching(), {"vars": {"limit": 10}})
    chain.mine_on_demand(False)
    run_id = await rig.trigger(amount=5)
    await until(chain.pool)
    await rig.apply(branching(), {"vars": {"limit": 1}})
    chain.mine_on_demand(True)
    chain.mine()
    await rig.reaches(run_id, "completed")
    assert chain.passes() == [1]


async def test_a_list_that_was_chosen_before_an_edit_and_paid_after_it_closes_the_other_branch(rig, chain):
    job = branching()
    job["workflows"]["job"]["steps"][0]["for_each"] = {"items": ["a"]}
    await rig.run(job, {"vars": {"limit": 10}})
    await rig.change("signers/hot/freeze")
    run_id = await rig.trigger(amount=5)
    await rig.reaches(run_id, "waiting_tx")
    await rig.apply(job, {"vars": {"limit": 1}})
    await rig.change("signers/hot/unfreeze")
    await rig.reaches(run_id, "completed")
    assert chain.passes() == [1]


async def test_a_replay_that_fails_does_not_refund_a_lineage_that_had_completed(rig, chain, sink):
    chain.allow_refunds()
    await rig.run(manual(f"[{PAY}, {call('tell')}]", on_failure="rollback"))
    run_id = await completed(rig)
    sink.answer("/tell", 400)
    run = await rig.reaches(await replay(rig, run_id), "dead_letter")
    assert "its lineage had completed" in run["error"]["message"]
    assert (chain.payments(), chain.refunds()) == ([(ALICE, 1)], [])


@pytest.mark.parametrize("repair", ["replay", "retry", "dismiss"])
async def test_a_repair_that_does_nothing_new_does_not_reopen_the_rollback_window(rig, repair):
    await rig.run(manual(f"[{PAY}, {FAILS}]"), NOT_OK)
    run_id = (await rig.reaches(await rig.trigger(), "dead_letter"))["id"]
    await rig.sql("UPDATE rflow.workflow_runs SET settled_at = settled_at - interval '1 hour'")
    result = (await rig.change(f"runs/{run_id}/{repair}"))["result"]
    run_id = result.get("new_run_id", run_id)
    await rig.reaches(run_id, "failed" if repair == "dismiss" else "dead_letter")
    assert await rig.refusal(f"runs/{run_id}/rollback") == "ROLLBACK_WINDOW_EXPIRED"


async def test_a_compensation_has_the_vars_and_the_contract_that_made_the_payment(rig, chain):
    undo = passing("${{ vars.account + 100 }}")
    job = manual(f"{{id: pay, {passing('${{ vars.account }}')}, compensate: {{{undo}}}}}")
    moved = {"contracts": {"Gate": {"deployments": {"main": {"address": chain.deploy("Gate").address}}}}}
    await rig.run(job, {"vars": {"account": 7}})
    chain.mine_on_demand(False)
    run_id = await rig.trigger()
    await until(chain.pool)
    await rig.apply(job, {"vars": {"account": 8}}, moved)
    chain.mine_on_demand(True)
    chain.mine()
    await rig.reaches(run_id, "completed")
    await rig.change(f"runs/{run_id}/rollback")
    await rig.reaches(run_id, "rolled_back")
    assert chain.passes() == [7, 107]


async def test_a_polled_post_that_timed_out_bars_the_refund(rig, chain, sink):
    chain.allow_refunds()
    poll = "poll: {until: '${{ output.status == 0 }}', every: 10ms, timeout: 50ms}"
    await rig.run(manual(f"[{PAY}, {call('book')[:-1]}, {poll}}}]", on_failure="rollback"))
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    assert "step book is a call whose outcome is unknown" in run["error"]["message"]
    assert (bool(sink.at("/book")), chain.refunds()) == (True, [])


async def test_a_polled_post_that_an_edit_cuts_short_has_still_been_made(rig, chain):
    def job(step_id):
        return manual(f"[{PAY}, {call(step_id)[:-1]}, poll: {{until: false, every: 1h}}}}]")

    await rig.run(job("book"))
    run_id = (await rig.reaches(await rig.trigger(), "waiting_delay"))["id"]
    await rig.apply(job("enter"))
    await rig.skip_delays()
    await rig.reaches(run_id, "dead_letter")
    assert await rig.refusal(f"runs/{run_id}/rollback") == "IRREVERSIBLE_STEP"
    assert await rig.refusal(f"runs/{run_id}/retry") == "DEFINITION_CHANGED"


async def test_a_polled_post_whose_condition_turns_false_has_still_been_made(rig):
    book = f"{call('book')[:-1]}, if: '${{{{ vars.ok }}}}', poll: {{until: false, every: 1h}}}}"
    await rig.run(manual(book), {"vars": {"ok": True}})
    run_id = (await rig.reaches(await rig.trigger(), "waiting_delay"))["id"]
    await rig.apply(manual(book), NOT_OK)
    await rig.skip_delays()
    assert (await rig.reaches(run_id, "completed"))["step"]["book"]["state"] == "unknown"


async def test_an_item_that_was_cut_short_stays_unknown_when_the_list_changes(rig, sink):
    post = "http_call: {url: '${{ vars.sink }}/${{ item }}', body: {}}"
    job = manual(f"{{id: book, for_each: {{items: '${{{{ vars.lines }}}}'}}, {post}}}")
    sink.hold("/2", asyncio.Event())
    await rig.run(job, {"vars": {"lines": [1, 2, 3]}})
    run_id = await rig.trigger()
    await until(lambda: sink.at("/2"))
    await rig.change(f"runs/{run_id}/cancel")
    await rig.apply(job, {"vars": {"lines": [1]}})
    run_id = (await rig.reaches(await replay(rig, run_id), "completed"))["id"]
    plan = await plan_of(rig, f"runs/{run_id}/rollback", allow_partial=True)
    assert plan["details"]["irreversible"] == ["book/item/2"]


async def test_a_call_that_was_replayed_is_compensated_with_the_vars_of_its_first_request(rig, sink):
    job = manual(
        call("book")[:-1] + ", compensate: {http_call: {url: '${{ vars.sink }}/undo/${{ vars.account }}'}}}"
    )
    await rig.run(job, {"vars": {"account": 7}})
    run_id = await completed(rig)
    await rig.apply(job, {"vars": {"account": 8}})
    run_id = (await rig.reaches(await replay(rig, run_id), "completed"))["id"]
    await rig.change(f"runs/{run_id}/rollback")
    await rig.reaches(run_id, "rolled_back")
    assert [received.path for received in sink.received] == ["/book", "/book", "/undo/7"]


async def test_a_renamed_call_is_not_repeated_under_another_key(rig, sink):
    await rig.run(manual(f"[{call('book')}, {FAILS}]"), NOT_OK)
    run = await rig.reaches(await rig.trigger(), "dead_letter")
    await rig.apply(manual(f"[{call('book').replace('id: book', 'id: enter')}, {FAILS}]"), NOT_OK)
    for repair in ("retry", "replay"):
        assert await rig.refusal(f"runs/{run['id']}/{repair}") == "DEFINITION_CHANGED"
    assert len(sink.at("/book")) == 1


async def test_a_renamed_wait_does_not_take_a_log_that_another_run_has_used(rig, chain):
    def job(step_id):
        return manual(f"[{{id: {step_id}, wait_for: <WAIT>}}, {{id: pay, send_transaction: <PAY_INPUT>}}]")

    await rig.run(job("hear"))
    first, second = [(await rig.reaches(await rig.trigger(), "waiting_event"))["id"] for _ in range(2)]
    chain.message()
    await rig.reaches(first, "completed")
    await rig.change(f"waits/{second}/cancel")
    await rig.apply(job("listen"))
    await rig.change(f"runs/{second}/retry")
    await rig.reaches(second, "waiting_event")
    own = chain.message(amount=2)
    run = await rig.reaches(second, "completed")
    assert run["step"]["listen"]["output"]["block_number"] == own["blockNumber"]
