"""What is wrong, and what will this button do?"""

from playwright.async_api import expect

from tests.support.books import back_up, come_back, queued
from tests.support.chain import ALICE
from tests.support.effort import only_in_soak
from tests.support.projects import PAYOUT, calling, declared, manual, merge
from tests.support.waiting import until
from tests.system.console.scene import COIN, NAMED


@only_in_soak
async def test_pages_stay_current_under_a_selection_and_say_what_is_unknown_or_old(rig, chain, console):
    await rig.run(NAMED, PAYOUT, manual("[{id: note, set: {a: 1}}, {id: nap, delay: 1h}]"))
    await rig.start("monitor")
    tab = await console.visitor(timezone_id="Asia/Tokyo")
    await expect(tab.locator(".title .badge")).to_have_text("healthy")
    await tab.get_by_text("revision 1").select_text()
    await rig.change("workflows/payout/pause")
    deposit = chain.order(amount=3 * COIN)["transactionHash"].to_0x_hex()
    await tab.says("1 block unread")
    assert await tab.evaluate("getSelection().toString()") == "revision 1"
    await tab.search(deposit, "Nothing fits", "Payout is paused, and has yet to read 1 block(s)")
    await tab.open("problems")
    await tab.button("See what the unread blocks of main would send").click()
    await tab.says("1 run would start", "sent 3 Token on main")
    await tab.plan("Resume: payout", "Each trigger in 1 unread block(s) of main starts a run")
    await tab.keyboard.press("Escape")
    await expect(tab.button("Resume: payout")).to_be_focused()

    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_delay")
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = '2099-01-01T00:00:00.123456Z'")
    second = await tab.context.new_page()
    await second.goto(f"{tab.origin}/#/runs/{run_id}")
    await expect(second.locator("main")).to_contain_text("It waits until 1 Jan 2099, 09:00:00")
    await second.close()
    await tab.open(f"runs/{run_id}")
    await tab.button("Show times in UTC").click()
    await tab.says("2099-01-01 00:00:00 UTC")
    await tab.get_by_text("What it brought").click()
    reads = "SELECT count(*) FROM rflow.operator_audit WHERE kind = 'read' AND action IN ('lineages.show', 'audit.ls')"
    before = await rig.value(reads)
    await rig.change(f"delays/{run_id}/wake")
    await expect(tab.locator(".title .badge")).to_have_text("completed")
    await expect(tab.get_by_text("What it brought")).to_be_focused()
    await expect(tab.locator("details[open]")).to_have_count(1)
    assert await rig.value(reads) == before

    await rig.stop("indexer")
    await tab.open("", "unhealthy")
    await expect(tab.get_by_role("row", name="main")).to_have_text("mainunknownunknownunknown")
    await rig.stop("admin")
    await tab.says("Not current", "Cannot reach rflow")
    await expect(tab.locator(".title .badge")).to_have_text("unknown")


async def test_problems_are_grouped_and_mended_in_bulk_and_lists_keep_their_place(rig, console):
    fails = manual(
        "[{id: sum, set: {a: '${{ 1 // trigger.input.n }}'}}, {id: check, assert: {that: false}}]", "fails"
    )
    trips = manual("{id: check, assert: {that: false}}", "trips", circuit_breaker="{failure_threshold: 1}")
    await rig.run(fails, trips, manual("{id: hear, wait_for: {signal: go}}", "waits"))
    waiting = [await rig.trigger("waits") for _ in range(52)]
    await rig.reaches(await rig.trigger("fails", n=0), "dead_letter")
    for _ in range(30):
        await rig.trigger("fails", n=1)
    await rig.runs_in("dead_letter", 31)
    await rig.reaches(await rig.trigger("trips"), "dead_letter")
    tab = await console.visitor(path="stuck")
    await tab.says("52 runs of waits waiting", f"The oldest is {waiting[0][-8:]}")
    await expect(tab.locator("h3", has_text="dead letter")).to_have_text(
        [
            "1 dead letter in fails: expression",
            "30 dead letters in fails: assertion",
            "1 dead letter in trips: assertion",
        ]
    )
    await tab.plan("Retry all: trips", "The breaker of trips is open")
    await tab.button("Close").click()
    group = tab.locator("li", has_text="dead letters in fails")
    await group.get_by_role("button", name="Retry all").click()
    await tab.confirm()
    await until(lambda: rig.value("SELECT count(*) = 62 FROM rflow.step_attempts WHERE outcome = 'failed'"))
    await tab.refresh()
    await tab.says("30 dead letters in fails")
    await group.get_by_role("button", name="Dismiss all").click()
    await expect(tab.dialog).to_contain_text("Dismiss 30")
    await tab.confirm()
    await tab.lacks("dead letters in fails")
    await tab.open("audit?action=runs.dismiss")
    await tab.get_by_role("link", name="30 runs").click()
    await tab.says("1 to 25 of 30")

    await tab.open("", "2Need repair")
    await expect(tab.button("Reset: trips")).to_be_visible()
    await tab.get_by_role("link", name="52 Under way").click()
    await tab.says("1 to 25 of 52")
    await tab.button("Older").click()
    await tab.says("26 to 50 of 52")
    await expect(tab.locator("tbody tr").first).to_be_in_viewport()
    last = tab.locator("tbody tr").last
    await last.get_by_role("link").click()
    await tab.says("Its path")
    for come_back_to_it in (tab.go_back, tab.reload):
        await come_back_to_it()
        await tab.says("26 to 50 of 52")
        await expect(last).to_be_in_viewport()
    await tab.button("Newer").click()
    await tab.says("1 to 25 of 52")
    await tab.get_by_label("Show").select_option(label="Failed, with dead letters")
    await tab.says("1 to 25 of 32")


@only_in_soak
async def test_an_operator_says_whether_a_send_paid_and_closes_a_flagged_run(rig, chain, console):
    market = chain.deploy("Market")
    redeem = calling("Market", "redeem", "5", "expect: {event: Redeemed}")
    await rig.run(declared(Market=market), manual(f"{{id: take, {redeem}}}"), PAYOUT)
    chain.mine_on_demand(False)
    unknown = await rig.trigger()
    await until(chain.pool)
    chain.rpc("anvil_setStorageAt", market.address, "0x0", f"0x{1:064x}")  # its rate
    chain.mine_on_demand(True)
    chain.mine()
    await rig.reaches(unknown, "dead_letter")
    chain.order(amount=7)
    (flagged,) = await rig.runs_in("completed")
    (payment,) = chain.token.events.Transfer.get_logs(from_block=chain.head)
    chain.reorg(2, (chain.raw(payment), 1))
    await rig.incident("__reorg:payout")
    await until(lambda: rig.value("SELECT true FROM rflow.sends WHERE was_undone AND status = 'confirmed'"))

    tab = await console.visitor(path=f"runs/{unknown}")
    await tab.says("outcome unknown", "it logs no Redeemed")
    await tab.confirm("It paid", "On your word these have PAID: take")
    await rig.reaches(unknown, "completed")
    await tab.open("problems", "1 flagged run in payout", "payout is halted")
    await tab.open(
        f"runs/{flagged}",
        "Flagged: its trigger has left the chain",
        "Reorg: a reorg has put its send back in flight",
    )
    await tab.confirm("Close run", "This clears its flag", reason="settled by hand")
    await tab.open("runs?show=closed", flagged[-8:])
    assert (chain.nonce(), (await rig.show(flagged))["flags"]) == (2, [])


@only_in_soak
async def test_after_a_restore_the_console_offers_a_recovery_and_no_plain_unfreeze(
    rig, chain, postgres, console
):
    await rig.run(merge(NAMED, PAYOUT))
    backup = back_up(rig, postgres)
    chain.order(amount=COIN)
    await rig.runs_in("completed")
    await come_back(rig, backup)
    await queued(rig, 1)
    tab = await console.visitor(path="problems")
    await tab.says("Signer hot is frozen")
    await expect(tab.get_by_role("button", name="Unfreeze")).to_have_count(0)
    await tab.confirm("Recover: hot", "Paid already, and adopted: 1")
    await tab.search(ALICE, "completed", "paid 1 USDC")
    assert chain.payments() == [(ALICE, COIN)]
