"""Chromium, for the console's tests."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from rflow.local import npm
from tests.support.rig import TOKEN
from tests.support.waiting import PATIENCE

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
_NO_PHONING_HOME = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=PATIENCE * 1000)


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=os.environ.get("RFLOW_TEST_BROWSER") or shutil.which("chromium"),
            args=_NO_PHONING_HOME,
        )
        yield browser
        await browser.close()


def _axe_source():
    return (npm.installed("axe-core", "4.14.1") / "axe-core/axe.min.js").read_text()


class Tab:
    """One page of the console. Whatever it does not have itself is Playwright's."""

    def __init__(self, page, origin):
        self.page, self.origin = page, origin
        self.main, self.dialog = page.locator("main"), page.locator("dialog")

    def __getattr__(self, name):
        return getattr(self.page, name)

    async def open(self, path, *texts):
        await self.page.goto(f"{self.origin}/#/{path}")
        await self.says(*texts)

    async def says(self, *texts):
        for text in texts:
            await expect(self.main).to_contain_text(text)

    async def lacks(self, *texts):
        for text in texts:
            await expect(self.main).not_to_contain_text(text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def sign_in(self, token, path=""):
        await self.open(path)
        await self.page.get_by_label("Token").fill(token)
        await self.page.keyboard.press("Enter")

    async def search(self, text, *texts):
        await self.page.get_by_role("searchbox", name="Search").fill(text)
        await self.page.keyboard.press("Enter")
        await self.says(*texts)

    async def plan(self, button, *texts):
        await self.button(button).click()
        for text in texts:
            await expect(self.dialog).to_contain_text(text)

    async def confirm(self, button=None, *texts, reason="a reason"):
        if button:
            await self.plan(button, *texts)
        await self.page.get_by_label("Reason").fill(reason)
        await self.page.keyboard.press("Enter")
        await expect(self.dialog).to_have_count(0)

    async def refresh(self):
        """Spares a test the wait for the page's next look."""
        await self.page.evaluate("dispatchEvent(new Event('refresh'))")

    async def serious_faults(self):
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate(await asyncio.to_thread(_axe_source))
        found = await self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
        serious = [each for each in found["violations"] if each["impact"] in ("serious", "critical")]
        return [(each["id"], [node["html"][:200] for node in each["nodes"][:3]]) for each in serious]


class Console:
    def __init__(self, browser, rig):
        self.browser, self.rig, self.trouble = browser, rig, []

    async def visitor(self, token=TOKEN, path="", viewport=DESKTOP, **options):
        """A tab in a browser of its own, signed in unless the token is None."""
        context = await self.browser.new_context(viewport=viewport, locale="en-GB", **options)
        context.on("weberror", lambda error: self.trouble.append(error.error))
        context.on(
            "console", lambda said: "Content Security Policy" in said.text and self.trouble.append(said.text)
        )
        context.on(
            "request", lambda request: "//127.0.0.1:" in request.url or self.trouble.append(request.url)
        )
        tab = Tab(await context.new_page(), self.rig.urls["admin"])
        if token:
            await tab.sign_in(token, path)
            await expect(tab.button("Sign out")).to_be_attached()
        return tab
