"""No cursor is put where its workflow would pay for an event that another has paid for."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE
from tests.support.projects import PAYOUT, on_order

PAYS = "{id: pay, send_transaction: <PAY>}"


async def paid_once(rig, chain):
    await rig.run(PAYOUT)
    chain.order(amount=7)
    await rig.runs_in("completed")


async def test_a_contract_that_a_workflow_has_left_is_not_read_again_from_its_deployment(rig, chain):
    await paid_once(rig, chain)
    first = rig.base["contracts"]["Emitter"]
    second = {
        "contracts": {"Emitter": {"deployments": {"main": {"address": chain.deploy("Emitter").address}}}}
    }
    await rig.apply(PAYOUT, second)
    old = {"contracts": {"Old": first}}, {"contracts": {"Old": {"deployments": {"main": {"start_block": 1}}}}}
    late = on_order(
        PAYS, "late", trigger="{event: {contract: Old, name: Order, network: main, from_block: deployment}}"
    )
    with pytest.raises(ApplyRefused, match="payout has paid for the same event"):
        await rig.apply(PAYOUT, second, *old, late)


async def test_a_workflow_under_a_new_name_is_not_rescanned_over_what_was_paid(rig, chain):
    await paid_once(rig, chain)
    await rig.apply(on_order(PAYS, "renamed"))
    assert await rig.refusal("cursors/renamed/main/set", block=1) == "WRONG_STATE"
    reply = await rig.change("cursors/renamed/main/set", block=1, allow_history=True)
    assert "PAY AGAIN" in str(reply["plan"]["warnings"])
    await rig.runs_in("completed", 2)
    assert chain.payments() == [(ALICE, 7)] * 2


async def test_an_event_that_was_paid_by_hand_counts_as_paid(rig, chain):
    await rig.run(on_order(f"[{{id: nap, delay: 1h}}, {PAYS}]"))
    chain.order()
    await rig.change(f"runs/{(await rig.runs_in('waiting_delay'))[0]}/close", reason="paid by hand")
    await rig.apply(on_order(PAYS, "renamed"))
    assert await rig.refusal("cursors/renamed/main/set", block=1) == "WRONG_STATE"


async def test_an_event_that_an_unfinished_run_will_pay_counts_as_paid(rig, chain):
    await rig.run(on_order(f"[{{id: nap, delay: 1h}}, {PAYS}]", on_definition_change="finish"))
    chain.order()
    await rig.runs_in("waiting_delay")
    await rig.apply(on_order(PAYS, "renamed"))
    assert "may yet pay" in (await rig.post("cursors/renamed/main/set", block=1)).json()["detail"]
