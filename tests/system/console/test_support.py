"""Was this customer paid?"""

from playwright.async_api import expect

from tests.support.chain import ALICE, BOB
from tests.support.projects import PAY, manual, merge, on_order
from tests.system.console.scene import COIN, NAMED

_REFUND = PAY.replace("transfer", "transferFrom").replace('}}", ', '}}", "${{ signers.hot.address }}", ')


def payout(is_mended):
    steps = f"[{{id: check, assert: {{that: '${{{{ vars.mended }}}}'}}}}, {{id: pay, send_transaction: <PAY>, compensate: {{send_transaction: {_REFUND}}}}}]"
    return merge(
        NAMED,
        on_order(steps),
        manual("{id: pay, send_transaction: <PAY_INPUT>}"),
        {"vars": {"mended": is_mended, "customer": BOB}},
    )


async def test_a_search_answers_for_the_lineage_through_a_replay_and_its_rollback(rig, chain, console):
    chain.allow_refunds(BOB)
    await rig.run(payout(False))
    deposit = chain.order(to=BOB, amount=25 * COIN // 10)["transactionHash"].to_0x_hex()
    (first,) = await rig.runs_in("dead_letter")
    tab = await console.visitor()
    await tab.search(BOB.lower(), "dead letter", "Nothing has been sent")
    await rig.apply(payout(True))
    await tab.get_by_role("link", name=first[-8:]).click()
    await tab.confirm("Replay", "This will SEND: pay")
    await tab.says("paid 2.5 USDC to vars.customer", "Its runs")
    replay = await rig.run_in("completed")
    assert tab.url.endswith(replay["id"]) and chain.payments() == [(BOB, 25 * COIN // 10)]
    await expect(tab.get_by_role("button", name="Replay")).to_have_count(0)  # it would run nothing

    await tab.open(f"runs/{first}", "This run has been replayed", "paid 2.5 USDC")
    await expect(tab.button("Retry")).to_have_count(0)
    await tab.open("", "0Need repair")
    payment = replay["step"]["pay"]["output"]["tx_hash"]
    for text in (
        deposit,
        f"https://scan.example/tx/{payment}",
        f" {BOB} ",
        first[-8:],
        replay["id"],
        replay["key"],
    ):
        await tab.search(text, f"1 result for {text.strip()}", "completed", "paid 2.5 USDC")
        await expect(tab.locator(f"a[href='https://scan.example/tx/{payment}']")).to_be_visible()
    await tab.search(BOB[:-1] + BOB[-1].swapcase(), "has a wrong checksum")
    await tab.search(BOB[:-1], "this has 39")

    await tab.open(f"runs/{first}")
    await tab.confirm("Roll back", f"This compensates: 2.5 USDC to {BOB} (vars.customer) on main")
    await tab.search(deposit, "rolled back", "Rollback: 2.5 USDC from vars.customer")
    assert chain.balance(BOB) == 0

    kept = await rig.trigger(amount=COIN)
    await rig.reaches(kept, "completed")
    plan = (await rig.post(f"runs/{kept}/rollback", allow_partial=True)).json()["plan"]
    assert plan["amounts"] == [f"this STAYS PAID: 1 USDC to {ALICE} on main"]
    await rig.change(f"runs/{kept}/rollback", allow_partial=True)
    await tab.search(ALICE, "partly rolled back", "paid 1 USDC")
    await tab.open("runs", f"paid 1 USDC to {ALICE}", "1 to 2 of 2")
