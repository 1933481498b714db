"""A signer's freeze, budgets and cooldowns go by its address, and by when its sends took effect."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.chain import ALICE, HOT
from tests.support.projects import PAY_INPUT, manual, merge
from tests.support.sending import age_sends
from tests.support.waiting import until

PAYS = "{id: pay, send_transaction: <PAY_INPUT>}"
PAYS_AS_PAYER = PAYS.replace("<PAY_INPUT>", PAY_INPUT.replace("signer: hot", "signer: payer"))
PAYER = {"signers": {"payer": {"private_key": "${HOT_KEY}"}}}


async def test_a_frozen_key_stays_frozen_under_a_new_name(rig, chain):
    await rig.run(manual(PAYS))
    await rig.change("signers/hot/freeze")
    rig.base |= PAYER
    await rig.apply(manual(PAYS_AS_PAYER))
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_tx")
    await rig.turns()
    assert chain.nonce() == 0
    await rig.change("signers/payer/unfreeze")
    await rig.reaches(run_id, "completed")


async def test_cancel_pending_races_the_sends_of_every_name_of_the_key(rig, chain):
    await rig.run(PAYER, manual(PAYS), manual(PAYS_AS_PAYER, "other"))
    chain.mine_on_demand(False)
    await rig.trigger()
    await rig.trigger("other")
    await until(lambda: len(chain.pool()) == 2)
    assert (await rig.change("signers/hot/freeze", cancel_pending=True))["result"]["cancelling"] == 2
    await until(lambda: {sent["to"] for sent in chain.pool().values()} == {HOT.lower()})
    chain.mine()
    assert (chain.payments(), chain.nonce()) == ([], 2)


BUDGET = {"signers": {"hot": {"policy": {"budgets": {"token": "Token", "amount": 100, "per": "1h"}}}}}


@pytest.mark.parametrize(
    ("project", "status"),
    [
        (merge(manual(PAYS), BUDGET), "dead_letter"),
        (manual(PAYS[:-1] + ", cooldown: {period: 1h}}"), "completed"),
    ],
    ids=["budget", "cooldown"],
)
async def test_a_send_that_was_stuck_counts_for_a_whole_window_after_it_lands(rig, chain, project, status):
    await rig.run(project)
    chain.mine_on_demand(False)
    stuck = await rig.trigger(amount=100)
    await until(chain.pool)
    await rig.sql("UPDATE rflow.sends SET nonce_taken_at = nonce_taken_at - interval '2 hours'")
    chain.mine_on_demand(True)
    chain.mine()
    await rig.reaches(stuck, "completed")
    await rig.reaches(await rig.trigger(amount=100), status)
    assert chain.payments() == [(ALICE, 100)]


async def test_a_step_cannot_leave_its_cooldown_by_a_new_id(rig):
    def job(step_id):
        pay = f"{{id: {step_id}, send_transaction: <PAY_INPUT>, cooldown: {{period: 1h}}}}"
        return manual(f"[{{id: nap, delay: 1h}}, {pay}]", on_definition_change="finish")

    await rig.run(job("pay"))
    run_id = await rig.trigger()
    for status in ("waiting_delay", "completed"):
        await rig.reaches(run_id, status)
        with pytest.raises(ApplyRefused, match="step pay of job has a cooldown"):
            await rig.apply(job("renamed"))
        await rig.skip_delays()
    await age_sends(rig, "1 hour")
    await rig.apply(job("renamed"))
