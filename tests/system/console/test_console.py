from playwright.async_api import expect

from tests.support.browser import chromium, sign_in
from tests.support.chain import ALICE
from tests.support.projects import manual, merge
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
