from playwright.async_api import expect

from tests.support.browser import chromium, sign_in
from tests.support.chain import ALICE
from tests.support.projects import PAYOUT, calling, declared, manual, merge
from tests.support.rig import TOKEN
from tests.support.waiting import PATIENCE, until

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
TOKENS = {"OPS": "the-oncall-token", "LOOK": "the-viewer-token"}
PROJECT = merge(
    {},
    "config: {tokens: {oncall: {token: '${OPS}', roles: [operator, approver]}, intern: {token: '${LOOK}', roles: viewer}}}",
    manual("{id: hear, wait_for: <WAIT>}", "waits"),
    manual(
        "{id: pay, send_transaction: <PAY_INPUT>, approval: {notify: ops}, compensate: {send_transaction: <REFUND>}}",
        "asks",
    ),
    manual(
        "{id: check, assert: {that: false, message: '${{ trigger.args.text }}'}}",
        "notes",
        trigger="{event: {contract: Emitter, name: Note, network: main}}",
    ),
)
expect.set_options(timeout=PATIENCE * 1000)


async def confirm(page, button, plan):
    await page.get_by_role("button", name=button, exact=True).click()
    await expect(page.locator("dialog")).to_contain_text(plan)
    await page.get_by_label("Reason").fill(f"because {button}")
    await page.get_by_role("button", name="Confirm").click()
    await expect(page.locator("dialog")).to_have_count(0)


async def test_an_operator_mends_approves_and_rolls_back_and_a_viewer_can_only_look(rig, chain, sink):
    rig.variables |= TOKENS
    chain.allow_refunds()
    await rig.run(PROJECT, {"notifications": {"channels": {"ops": {"webhook": {"url": sink.url}}}}})
    origin = rig.urls["admin"]
    await rig.apply(
        PROJECT,
        {
            "notifications": {"channels": {"ops": {"webhook": {"url": sink.url}}}},
            "config": {"console_url": origin},
        },
    )
    await rig.start("monitor")
    stuck, paying = (
        await rig.trigger("waits"),
        await rig.trigger("asks", amount=str(1_234_500_000_000_000_000_001)),
    )
    chain.send(chain.emitter.functions.note(MARKUP.encode()))
    noted = (await rig.run_in("dead_letter"))["id"]
    await rig.reaches(stuck, "waiting_event")
    (link,) = [
        line
        for line in (await until(lambda: sink.received))[0].json["message"].splitlines()
        if line.startswith(origin)
    ]
    async with chromium() as browser:
        page, phone, trouble = (
            await browser.new_page(),
            await browser.new_page(viewport={"width": 360, "height": 740}),
            [],
        )
        for each in (page, phone):
            each.on("pageerror", trouble.append)
            each.on("request", lambda request: request.url.startswith(origin) or trouble.append(request.url))
        await sign_in(page, origin, "a wrong one")
        await expect(page.locator("main")).to_contain_text("not known")
        await sign_in(phone, origin, TOKENS["LOOK"])
        for path, sign in {
            "": "Signers",
            "approvals": "1,234.5",
            "stuck": MARKUP,
            "runs": MARKUP,
            f"runs/{noted}": MARKUP,
            "audit": "workflow.trigger",
        }.items():
            await phone.goto(f"{origin}/#/{path}")
            await expect(phone.locator("main")).to_contain_text(sign)
            assert set(await phone.locator("main button").all_inner_texts()) <= {"Search"}, path
            assert await phone.locator("img").count() == 0
            assert await phone.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        await phone.get_by_role("button", name="Sign out").click()

        await sign_in(page, origin, TOKENS["OPS"])
        await page.get_by_role("link", name="Stuck").click()
        await confirm(page, "Cancel wait", "nothing is refunded")
        await rig.reaches(stuck, "failed")
        await sign_in(phone, link, TOKENS["OPS"])
        await expect(phone.locator(".amount")).to_have_text("1,234.500000000000000001 Token")
        await confirm(phone, "Approve", "BROADCAST")
        tx_hash = (await rig.reaches(paying, "completed"))["step"]["pay"]["output"]["tx_hash"]
        await page.get_by_role("link", name="Runs", exact=True).click()
        await page.get_by_label("Transaction hash").fill(tx_hash)
        await page.get_by_role("button", name="Search").click()
        await expect(page.locator("tbody tr")).to_have_count(1)
        await page.get_by_role("link", name=paying[-8:]).click()
        await expect(page.locator("main dl").first).to_contain_text("yes, ")
        await confirm(page, "Roll back", "compensate pay")
        await expect(page.locator("main > .row .badge")).to_have_text("rolled back")
        await expect(page.locator(".timeline")).to_contain_text("pay/undo")
        await page.get_by_role("link", name="Audit").click()
        for action, button in (
            ("waits.cancel", "Cancel wait"),
            ("approvals.approve", "Approve"),
            ("runs.rollback", "Roll back"),
        ):
            await expect(page.locator("tr", has_text=action).filter(has_text="oncall")).to_contain_text(
                f"because {button}"
            )
    assert (trouble, len(chain.payments()), chain.balance(ALICE)) == ([], 1, 0)


async def test_an_operator_says_whether_a_send_paid_and_closes_a_flagged_run(rig, chain):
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

    async with chromium() as browser:
        page = await browser.new_page()
        await sign_in(page, f"{rig.urls['admin']}/#/runs/{unknown}", TOKEN)
        await expect(page.get_by_text("it logs no Redeemed").first).to_be_visible()
        await confirm(page, "It paid", "on your word these have PAID: take")
        await rig.reaches(unknown, "completed")
        await page.goto(f"{rig.urls['admin']}/#/runs/{flagged}")
        await expect(page.get_by_text("Flagged: its trigger has left the chain")).to_be_visible()
        await confirm(page, "Close run", "this clears its flag")
        await expect(page.get_by_text("because Close run")).to_be_visible()
    assert (chain.nonce(), (await rig.show(flagged))["flags"]) == (2, [])
