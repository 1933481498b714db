"""Pools of keys."""

import pytest

from rflow_engine.workflows.applying import ApplyRefused
from tests.support.books import queued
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
    # A member whose payment is mined has less in flight, and would rightly be given a third.
    chain.mine_on_demand(False)
    run_id = await rig.trigger("list", rows=rows((payee(number), 2) for number in range(4)))
    await until(lambda: len(chain.pool()) + len(chain.pool(SPARE)) == 4)
    chain.mine_on_demand(True)
    chain.mine()
    await rig.reaches(run_id, "completed")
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
    await rig.apply(paying("desk"), "signers: {desk: {pool: [hot]}}")
    with pytest.raises(ApplyRefused, match="signer spare cannot be removed"):
        await rig.apply(paying("desk"), "signers: {spare: {private_key: '${THIRD_KEY}'}}")
    chain.mine_on_demand(True)
    await rig.runs_in("completed", 3)
    assert [sorted(each) for each in paid(chain)] == [[1], [2, 3]]


async def test_a_pools_payment_leaves_a_frozen_member_from_behind_that_members_own_backlog(rig, chain):
    await rig.run(paying("desk"), paying_a_list("hot", each="parallel: 250"))
    for member in ("hot", "spare"):
        await rig.change(f"signers/{member}/freeze")
    await rig.trigger("list", rows=rows((payee(number), 1) for number in range(250)))
    await queued(rig, 250)
    run_id = await rig.trigger(amount=7)
    await queued(rig, 251)

    await rig.change("signers/spare/unfreeze")
    await rig.reaches(run_id, "completed")
    assert paid(chain) == [[], [7]]


async def test_a_pools_freeze_covers_whatever_it_comes_to_be_and_its_unfreeze_spares_other_freezes(
    rig, chain
):
    more = "signers: {third: {private_key: '${THIRD_KEY}'}, desk: {pool: [hot, spare, third]}, duo: {pool: [third]}}"

    async def frozen():
        return {signer["name"] for signer in (await rig.get("status"))["signers"] if signer["frozen"]}

    await rig.run(paying("desk"))
    await rig.change("signers/hot/freeze")
    await rig.reaches(await rig.trigger(amount=1), "completed")
    await rig.change("signers/desk/freeze")
    await rig.apply(paying("desk"), more)
    assert await frozen() == {"hot", "spare", "third", "desk", "duo"}
    await rig.change("signers/duo/freeze")
    del rig.base["signers"]["desk"]
    await rig.apply(paying("team"), more.replace("desk", "team"))
    run_id = await rig.trigger(amount=2)
    assert "of the pool team is frozen" in (await rig.reaches(run_id, "waiting_tx"))["waiting_for"]
    await rig.turns(loop=f"sends of {HOT}")
    assert paid(chain) == [[], [1]]
    warnings = (await rig.change("signers/team/unfreeze"))["plan"]["warnings"]
    assert warnings == ["hot must be unfrozen by name", "third stays frozen with the pool duo"]
    await rig.reaches(run_id, "completed")
    assert (paid(chain), await frozen()) == ([[], [1, 2]], {"hot", "third", "duo"})


async def test_a_change_of_members_moves_no_lineage_and_resets_no_budget(rig, chain):
    def desk(members):
        budget = "policy: {budgets: {token: Token, amount: 10, per: 24h}}"
        return f"signers: {{lost: {{private_key: '${{UNSET}}'}}, desk: {{pool: [{members}], {budget}}}}}"

    pay = transfer("desk", f'"{ALICE}"', 4)
    twice = manual(f"[{{id: first, {pay}}}, {{id: rest, delay: 1h}}, {{id: second, {pay}}}]", "twice")
    await rig.run(desk("lost, hot"), twice, paying("desk"))
    run_id = await rig.trigger("twice")
    await until(lambda: rig.value("SELECT true FROM rflow.workflow_runs WHERE progress->>'step' = 'rest'"))
    await rig.apply(desk("spare"), twice, paying("desk"))
    await rig.skip_delays()
    await rig.reaches(run_id, "completed")
    run = await rig.reaches(await rig.trigger(amount=3), "dead_letter")
    assert "the policy of desk denies" in run["error"]["message"]
    assert paid(chain) == [[4, 4], []]
