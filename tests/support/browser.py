import os
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

_NO_PHONING_HOME = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=os.environ.get("RFLOW_TEST_BROWSER") or shutil.which("chromium"),
            args=_NO_PHONING_HOME,
        )
        yield browser
        await browser.close()


async def sign_in(page, url, token):
    await page.goto(url)
    await page.get_by_label("Token").fill(token)
    await page.get_by_role("button", name="Sign in").click()
