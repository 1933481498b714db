from tests.support.chain import ALICE, BOB
from tests.support.projects import PAYOUT, manual
from tests.support.sending import age_sends


async def test_two_executors_racing_for_one_budget_never_overspend_it_and_it_rolls_on(rig, chain):
    rules = "signers: {hot: {policy: {allow_to: Token, budgets: {token: Token, network: main, amount: 1000, per: 24h}}}}"
    await rig.run(
        PAYOUT,
        {
            "workflows": {
                "twin": manual("{id: pay, send_transaction: <PAY>}", trigger="<ON_ORDER>")["workflows"]["job"]
            }
        },
        rules,
    )
    await rig.start("executor:2")
    chain.orders(100, 10)
    await rig.runs_in("completed")
    await rig.stop("executor")
    chain.orders(110, 10)
    await rig.runs_in("dead_letter", 31)
    await rig.runs_in("completed", 9)
    assert (900 < sum(amount for _, amount in chain.payments()) <= 1000, chain.nonce()) == (True, 9)
    run = await rig.run_in("dead_letter")
    assert run["error"]["kind"] == "policy_denied"
    await age_sends(rig, "1 day")
    await rig.change(f"runs/{run['id']}/retry")
    await rig.reaches(run["id"], "completed")


async def test_native_coin_has_its_own_limits(rig, chain):
    rules = f"signers: {{hot: {{policy: {{allow_recipients: {BOB}, budgets: {{token: native, amount: 10 ether, per: 1h}}}}}}}}"
    await rig.run(
        manual(
            "{id: pay, send_transaction: {network: main, signer: hot, to: '${{ trigger.input.to }}', value: 6 ether}}"
        ),
        rules,
    )
    assert (
        "allow_recipients"
        in (await rig.reaches(await rig.trigger(to=ALICE), "dead_letter"))["error"]["message"]
    )
    await rig.reaches(await rig.trigger(to=BOB), "completed")
    assert (
        "it spends 6 native coin, and the budget has 4 of 10 per 1h left"
        in (await rig.reaches(await rig.trigger(to=BOB), "dead_letter"))["error"]["message"]
    )
    assert chain.nonce() == 1
