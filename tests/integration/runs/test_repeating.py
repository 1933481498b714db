"""`for_each` over sends."""

from tests.support.chain import ALICE, HOT
from tests.support.projects import manual
from tests.support.waiting import until

EACH = "{items: '${{ trigger.input.all }}', parallel: 2}"
PAY = f"{{network: main, signer: hot, contract: Token, function: transfer, args: [{ALICE}, '${{{{ item * vars.rate }}}}']}}"
REFUND = f"{{network: main, signer: hot, contract: Token, function: transferFrom, args: [{ALICE}, {HOT}, '${{{{ item * vars.rate }}}}']}}"
RATE = "vars: {rate: 1}"


async def test_paid_items_are_never_paid_again_and_each_is_rolled_back(rig, chain):
    chain.allow_refunds()
    await rig.run(
        RATE,
        manual(
            f"{{id: pay, for_each: {EACH}, send_transaction: {PAY}, compensate: {{send_transaction: {REFUND}}}}}"
        ),
    )
    run_id = (await rig.reaches(await rig.trigger(all=[1, 2, 3]), "completed"))["id"]
    replay = (await rig.change(f"runs/{run_id}/replay"))["result"]["new_run_id"]
    await rig.reaches(replay, "completed")
    await rig.apply(manual("{id: pay, send_transaction: <PAY_INPUT>}"))
    assert await rig.refusal(f"runs/{replay}/replay") == "DEFINITION_CHANGED"
    assert (await rig.change(f"runs/{replay}/rollback", wait=30))["result"]["checkpoint_restored"]
    assert (sorted(chain.payments()), sorted(chain.refunds())) == ([(ALICE, n) for n in (1, 2, 3)],) * 2


async def test_a_wide_list_has_exactly_parallel_sends_under_way(rig, chain):
    await rig.run(RATE, manual(f"{{id: pay, for_each: {EACH.replace('2', '55')}, send_transaction: {PAY}}}"))
    chain.mine_on_demand(False)
    run_id = await rig.trigger(all=list(range(1, 61)))
    await until(lambda: len(chain.pool()) >= 55)
    assert await rig.value("SELECT count(*) FROM rflow.sends") == 55
    chain.mine_on_demand(True)
    chain.mine()
    await rig.reaches(run_id, "completed")
    assert sorted(amount for _, amount in chain.payments()) == list(range(1, 61))


async def test_items_that_change_after_their_approval_need_a_new_one(rig, chain):
    project = manual(
        f"{{id: pay, for_each: {EACH}, send_transaction: {PAY}, approval: '${{{{ item > 2 }}}}'}}"
    )
    await rig.run(RATE, project)
    await rig.reaches(await rig.trigger(all=[]), "completed")
    run_id = await rig.trigger(all=[1, 2, 3])
    first = await rig.pending_approval()
    chain.mine_on_demand(False)
    await rig.change(f"approvals/{first['id']}/approve")
    await until(lambda: len(chain.pool()) == 2)
    await rig.apply("vars: {rate: 10}", project)
    chain.mine()
    chain.mine_on_demand(True)
    second = await rig.pending_approval()
    assert [approval["call"]["totals"][0]["amount"] for approval in (first, second)] == [6, 33]
    await rig.change(f"approvals/{second['id']}/approve")
    await rig.reaches(run_id, "completed")
    assert sorted(amount for _, amount in chain.payments()) == [1, 2, 30]
