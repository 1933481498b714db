"""Signing in with a browser, through a real provider."""

from aiohttp import web
from playwright.async_api import expect

from tests.support.chain import ALICE
from tests.support.effort import only_in_soak
from tests.support.oidc import signing_in
from tests.support.projects import manual, merge
from tests.support.rig import TOKEN
from tests.support.sink import serving
from tests.support.waiting import until


async def through_provider(tab, account):
    await tab.get_by_role("link", name="Continue with single sign-on").click()
    await tab.get_by_label("Account").fill(account)
    await tab.keyboard.press("Enter")


async def test_a_notices_link_leads_to_its_approval_and_nothing_wrong_or_lapsed_gets_in(
    rig, chain, sink, console
):
    project = merge(
        {"notifications": {"channels": {"ops": {"webhook": {"url": sink.url}}}}},
        manual("{id: pay, send_transaction: <PAY_INPUT>, approval: {notify: ops}}"),
    )
    async with signing_in(rig, project, services=("executor", "monitor")) as provider:
        await rig.trigger(amount=7)
        notice = (
            await until(lambda: [each for each in sink.received if "approval" in each.json["message"]])
        )[0]
        tab = await console.visitor(None)
        (link,) = [line for line in notice.json["message"].splitlines() if line.startswith(tab.origin)]
        await tab.goto(link)
        for wrong in ({"aud": "another"}, {"iss": "https://another.example"}):
            await provider.control(wrong=wrong)
            await through_provider(tab, "second")
            await tab.says("could not be trusted")
        await provider.control(wrong=None)
        await through_provider(tab, "outsider")
        await tab.says("You have no role here")
        assert await tab.serious_faults() == []

        # A sign-in that somebody else began, and stopped before its last step.
        client, _ = await provider.sign_in("nobody")
        reply = await client.post(
            (await client.get(f"{tab.origin}/auth/start")).url,
            data={"account": "first"},
            follow_redirects=False,
        )
        reply = await client.get(reply.headers["location"], follow_redirects=False)
        await tab.goto(reply.headers["location"])
        await tab.says("That sign-in was not begun in this browser")
        await tab.sign_in("a wrong one")
        await tab.says("That token is not known.")
        assert (await rig.get("sign-ins"))["items"] == []

        await tab.goto(link)
        await through_provider(tab, "second")
        await tab.says("job / pay")
        assert (tab.url, await tab.evaluate("document.cookie")) == (link, "")
        approval = await rig.pending_approval()

        async def other_site(_):
            form = f"<form method=post enctype=text/plain action={tab.origin}/v1/approvals/{approval['id']}/approve>"
            field = """<input name='{"confirm":true,"reason":"' value='"}'><button>Win</button>"""
            return web.Response(text=form + field, content_type="text/html")

        async with serving(other_site) as url:
            lured = await tab.context.new_page()
            await lured.goto(url)
            await lured.get_by_role("button").click()
            await expect(lured.locator("body")).to_contain_text("FORBIDDEN")
            await lured.close()
        await tab.confirm("Approve")
        await tab.says("It was approved by second@example.com. It has gone out.")
        assert chain.payments() == [(ALICE, 7)]

        await rig.sql("UPDATE rflow.sign_ins SET expires_at = now()")
        await tab.says("Your sign-in has ended")
        await through_provider(tab, "second")
        await tab.says("It has gone out")
        await rig.apply(project, provider.config({"oncall": "operator"}))
        await tab.says("second@example.com no longer has a role here")

        await through_provider(tab, "first")
        await tab.button("Sign out").click()
        await expect(tab.get_by_label("Token")).to_be_visible()
        assert [each["actor"] for each in (await rig.get("sign-ins"))["items"]] == ["second@example.com"]


@only_in_soak
async def test_a_lost_reply_is_looked_into_after_a_new_sign_in(rig, console):
    await rig.run(manual("{id: note, set: {}}"))
    tab = await console.visitor(path="workflows/job")

    async def lose_reply(route):
        if '"confirm"' not in route.request.post_data:
            return await route.continue_()
        await route.fetch()
        await rig.change("sign-ins/end", actor="admin")
        return await route.abort()

    await tab.route("**/pause", lose_reply)
    await tab.plan("Pause: job", "Reason")
    await tab.button("Confirm").click()
    await tab.says("Your sign-in has ended")
    await tab.sign_in(TOKEN, "workflows/job")
    await expect(tab.locator(".toast")).to_have_text("Done: Pause: job.")
