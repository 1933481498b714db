"""Pools of keys."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.carriers import SPARE, SPARE_KEY, payee, paying, paying_a_list, rows, transfer
from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import manual, merge
from tests.support.sending import age_sends
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def desk(rig, chain):
    chain.rpc("anvil_setBalance", SPARE, hex(10**20))
    chain.give(SPARE, 100)
    chain.give(HOT, 100)
    rig.variables |= {"SPARE_KEY": SPARE_KEY, "THIRD_KEY": "0x" + "e5" * 32}
    rig.base = merge(rig.base, "signers: {spare: {private_key: '${SPARE_KEY}'}, desk: {pool: [hot, spare]}}")


def paid(chain):
    """What each member has paid."""
    return [[amount for _, amount in chain.payments(by=member)] for member in (HOT, SPARE)]


async def test_items_spread_a_lineage_keeps_to_one_member_and_a_poor_member_is_passed_over(rig, chain):
    first, second = (transfer("desk", f'"{to}"', amount) for to, amount in ((ALICE, 98), (BOB, 1)))
    twice = manual(f"[{{id: first, {first}}}, {{id: second, {second}}}]", "twice")
    await rig.run(twice, paying("desk"), paying_a_list("desk", each="parallel: true"))
    await rig.reaches(
        await rig.trigger("list", rows=rows((payee(number), 2) for number in range(4))), "completed"
    )
    assert paid(chain) == [[2, 2], [2, 2]]

    chain.give(SPARE, 99)
    await rig.reaches(await rig.trigger("twice"), "completed")
    assert paid(chain) == [[2, 2], [2, 2, 98, 1]]
    run = await rig.reaches(await rig.trigger(amount=97), "dead_letter")
    assert "InsufficientBalance" in run["error"]["message"]
    chain.give(SPARE, 99)
    chain.rpc("anvil_setBalance", HOT, "0x0")
    run = await rig.reaches(await rig.trigger(amount=3), "completed")
    assert (run["step"]["pay"]["transactions"][0]["sender"], chain.nonce(), chain.nonce(SPARE)) == (
        SPARE,
        2,
        5,
    )


async def test_the_pools_policy_covers_its_members_together_and_their_own_apply_too(rig, chain):
    budget = "policy: {{budgets: {{token: Token, amount: {}, per: 24h}}}}".format
    limits = f"signers: {{desk: {{{budget(50)}}}, hot: {{{budget(15)}}}}}"
    await rig.run(limits, paying("desk", step="approval: '${{ trigger.input.amount == 30 }}'"))
    await rig.reaches(await rig.trigger(amount=10), "completed")
    run_id = await rig.trigger(amount=30)
    await rig.change(f"approvals/{(await rig.pending_approval())['id']}/approve")
    await rig.reaches(run_id, "completed")
    run = await rig.reaches(await rig.trigger(amount=11), "dead_letter")
    assert "the policy of desk denies" in run["error"]["message"]
    assert paid(chain) == [[10], [30]]


async def test_a_payment_stays_with_its_member_from_its_nonce_and_later_ones_avoid_a_stuck_one(rig, chain):
    await rig.run(paying("desk"), paying("spare", name="direct"))
    chain.mine_on_demand(False)
    await rig.trigger(amount=1)
    await until(lambda: rig.value("SELECT true FROM rflow.lanes WHERE lowest_unmined = 0"))
    await age_sends(rig, "1 day")
    for amount in (2, 3):
        await rig.trigger(amount=amount)
    await until(lambda: rig.value("SELECT count(*) = 3 FROM rflow.send_attempts"))
    in_flight = {signer["name"]: signer["in_flight"] for signer in (await rig.get("status"))["signers"]}
    assert in_flight == {"hot": 1, "spare": 2, "desk": 3}
    with pytest.raises(ApplyRefused, match="signer spare cannot be removed"):
        await rig.apply(paying("desk"), "signers: {spare: {private_key: '${THIRD_KEY}'}}")
    chain.mine_on_demand(True)
    await rig.runs_in("completed", 3)
    assert [sorted(each) for each in paid(chain)] == [[1], [2, 3]]


async def test_freezing_a_pool_freezes_every_member_and_its_unfreeze_spares_one_frozen_by_name(rig, chain):
    await rig.run(paying("desk"))
    await rig.change("signers/hot/freeze")
    await rig.reaches(await rig.trigger(amount=1), "completed")
    await rig.change("signers/desk/freeze")
    await rig.apply(
        paying("desk"), "signers: {third: {private_key: '${THIRD_KEY}'}, desk: {pool: [hot, spare, third]}}"
    )

    async def frozen():
        return {signer["name"] for signer in (await rig.get("status"))["signers"] if signer["frozen"]}

    assert await frozen() == {"hot", "spare", "third", "desk"}
    run_id = await rig.trigger(amount=2)
    await rig.reaches(run_id, "waiting_tx")
    await rig.turns(loop=f"sends of {HOT}")
    assert paid(chain) == [[], [1]]
    assert "hot must be unfrozen by name" in (await rig.change("signers/desk/unfreeze"))["plan"]["warnings"]
    await rig.reaches(run_id, "completed")
    assert (paid(chain), await frozen()) == ([[], [1, 2]], {"hot"})
