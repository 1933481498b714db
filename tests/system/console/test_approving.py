"""Should this go out?"""

from uuid import uuid4

from playwright.async_api import expect

from tests.support.browser import PHONE
from tests.support.carriers import payee
from tests.support.chain import ALICE, BOB
from tests.support.projects import calling, manual, merge
from tests.support.waiting import until
from tests.system.console.scene import COIN, NAMED, PAYROLL, salaries


def asking(name, options=""):
    return manual(f"{{id: pay, send_transaction: <PAY_INPUT>, approval: {{{options}}}}}", name)


async def ask(rig, workflow, **given):
    run = await rig.reaches(await rig.trigger(workflow, **given), "waiting_approval")
    return run["approvals"][0]["id"], run["id"]


async def test_a_payroll_and_an_allowance_are_shown_on_a_phone_as_what_they_are(rig, chain, console):
    allow = calling("Token", "approve", f"{BOB}, '${{{{ trigger.input.amount }}}}'")
    look_alike = chain.deploy("Token", 1).address  # it calls itself what the real one does
    posing = calling("Token", "transfer", f"{BOB}, 1", f"to: '{look_alike}'")
    await rig.run(
        NAMED,
        PAYROLL,
        asking("job"),
        *(
            manual(f"{{id: go, approval: {{}}, {call}}}", name)
            for name, call in (("allows", allow), ("poses", posing))
        ),
    )
    await rig.change(f"approvals/{(await ask(rig, 'job'))[0]}/approve")
    await rig.runs_in("completed")
    approval, run_id = await ask(rig, "payroll", rows=salaries(200))
    tab = await console.visitor(path=f"approvals/{approval}", viewport=PHONE)
    await tab.says(
        "647,825.5 USDC", "200 items, with 199 new recipients", "That is too little", "1 to 25 of 200"
    )
    await expect(tab.get_by_text("The largest is 31,025.5 USDC, for staff-100")).to_be_in_viewport()
    assert await tab.evaluate("document.documentElement.scrollHeight") < 3500
    await tab.get_by_label("Find a key").fill(ALICE.lower())
    await tab.keyboard.press("Enter")
    await expect(tab.locator(".items li")).to_have_text([f"staff-03,000 USDC to {ALICE}"])
    await expect(tab.get_by_label("Find a key")).to_be_focused()
    found = (await rig.get("search", q=payee(150)))["items"]
    assert [(each["state"], each["step_id"], each["amount"]) for each in found[0]["payments"]] == [
        ("not_sent", "pay/item/staff-150", "3150")
    ]

    await tab.plan("Reject", "200 calls, in all 647825.5 USDC")
    await tab.get_by_label("Reason").fill("  ")
    await tab.keyboard.press("Enter")
    await tab.confirm(reason="one is tenfold")
    await tab.says("It was rejected by admin: one is tenfold. Nothing went out.")
    await rig.reaches(run_id, "dead_letter")
    await rig.change(f"runs/{run_id}/retry")
    await tab.open(
        f"approvals/{(await rig.pending_approval())['id']}", "Rejected before by admin", "one is tenfold"
    )

    for amount, words in ((5000 * COIN, "5,000 USDC"), (2**256 - 1, "Unlimited USDC")):
        await tab.open(
            f"approvals/{(await ask(rig, 'allows', amount=str(amount)))[0]}",
            f"Allowance: {words} may be taken by {BOB}",
        )
    await tab.plan("Approve", "It gives an UNLIMITED allowance of Token")
    await expect(tab.dialog).not_to_contain_text("moves")
    await tab.go_back()
    await expect(tab.dialog).to_have_count(0)
    await tab.open(f"approvals/{(await ask(rig, 'poses'))[0]}", f"unlisted token {look_alike}")
    await tab.lacks("USDC", "DEMO")
    assert chain.nonce() == 1


async def test_each_ending_has_its_own_words_and_a_lost_reply_is_looked_into(rig, chain, console):
    rig.variables["OTHER"] = "the-other-token"
    tokens = {"config": {"tokens": {"other": {"token": "${OTHER}", "roles": "approver"}}}}
    await rig.run(
        merge(
            NAMED,
            tokens,
            asking("job"),
            asking("pair", "required: 2"),
            asking("lapses", "timeout: 1h"),
            asking("goes", "timeout: 1h, on_timeout: proceed"),
        )
    )
    tab = await console.visitor()

    async def lose_reply(route):
        if '"confirm"' not in route.request.post_data:
            return await route.continue_()
        if reaches_admin.pop(0):
            await route.fetch()
        return await route.abort()

    reaches_admin = [False, True]
    await tab.route("**/approve", lose_reply)
    approval, run_id = await ask(rig, "job", amount=1)
    await tab.open(f"approvals/{approval}")
    await tab.plan("Approve", "BROADCAST")
    await tab.button("Confirm").click()
    await expect(tab.dialog).to_contain_text("So far it has not been done")
    await tab.confirm(reason="it is right")
    await tab.says("It was approved by admin. It has gone out.")
    await tab.unroute("**/approve")
    await tab.open(f"runs/{run_id}", "Its approval was approved by admin", "it is right")
    await tab.open("audit?action=approvals.approve&actor=admin")
    await tab.get_by_role("link", name=run_id[-8:]).click()
    await tab.says("Its path")

    approval, _ = await ask(rig, "pair", amount=2)
    other = await console.visitor("the-other-token", f"approvals/{approval}")
    await tab.open(f"approvals/{approval}")
    await rig.change("workflows/pair/pause")
    await other.plan("Approve", "Approve (1 of 2)")
    await tab.confirm("Approve")
    await tab.says(
        "You cannot approve: admin has approved this already", "nothing goes out while pair is paused"
    )
    await expect(tab.button("Approve")).to_have_count(0)
    await other.confirm()
    await other.says("It was approved by admin and other. It has not gone out yet.", "pair is paused")
    await tab.open("problems", "It holds 1 run(s)")
    await tab.confirm("Resume: pair", f"This lets go: 0.000000000000000002 USDC to {ALICE}")

    endings = {f"{uuid4()}": "There is no such approval"}
    approval, run_id = await ask(rig, "job", amount=3)
    await rig.change(f"runs/{run_id}/cancel")
    endings[approval] = "It was withdrawn"
    approval, _ = await ask(rig, "job", amount=200_000 * COIN)
    await rig.change(f"approvals/{approval}/approve")
    endings[approval] = "It was approved by admin. It failed, and nothing went out."
    endings[(await ask(rig, "lapses", amount=4))[0]] = (
        "It had no answer in time, and so was not sent. Nothing went out."
    )
    approval, run_id = await ask(rig, "goes", amount=5)
    endings[approval] = "was LET THROUGH, as on_timeout says. It has gone out."
    await tab.open(f"approvals/{approval}")
    await tab.plan("Reject", "It is for")
    await rig.sql("UPDATE rflow.approvals SET expires_at = now() WHERE status = 'pending'")
    await rig.sql("UPDATE rflow.workflow_runs SET due_at = now() WHERE status = 'waiting_approval'")
    await rig.reaches(run_id, "completed")
    await tab.get_by_label("Reason").fill("too late")
    await tab.keyboard.press("Enter")
    await expect(tab.dialog).to_contain_text("was LET THROUGH")
    await tab.keyboard.press("Escape")
    for approval, words in endings.items():
        await tab.open(f"approvals/{approval}", words)
    await tab.open(f"audit?run={run_id}", "Nobody answered in time, so the call goes ahead")
    await until(lambda: sorted(amount for _, amount in chain.payments()) == [1, 2, 5])
