"""What holds for every page: at each size, in each theme, and for a viewer."""

import csv

import pytest
from playwright.async_api import expect

from tests.support.browser import DESKTOP, PHONE
from tests.support.chain import ALICE
from tests.support.effort import IS_LONG
from tests.system.console.scene import MARKUP, busy

_OF_A_VIEWER = {"Copy", "Next", "Download CSV", "Reconcile these days"}


@pytest.mark.soak
async def test_every_page_is_accessible_fits_a_phone_keeps_text_as_text_and_offers_a_viewer_no_change(
    rig, console
):
    rig.variables["LOOK"] = "the-viewer-token"
    rig.base["config"] = {"tokens": {"intern": {"token": "${LOOK}", "roles": "viewer"}}}
    async with busy(rig) as scene:
        viewer = await console.visitor("the-viewer-token", viewport=PHONE, color_scheme="dark")
        operator = await console.visitor(viewport=DESKTOP, color_scheme="light")
        for place, (path, sign) in enumerate(scene.pages.items()):
            for tab in (viewer, operator) if IS_LONG else [viewer]:
                await tab.open(path, sign)
                await tab.lacks("Loading…")
                if IS_LONG or place % 2:
                    assert await tab.serious_faults() == [], path
                assert await tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
                assert await tab.locator("img, main b:text-is('bold')").count() == 0
                await expect(tab.button("Emergency stop")).to_be_in_viewport()
            labels = await viewer.locator("main button").all_inner_texts()
            assert {label for label in labels if not label.startswith("Read those")} <= _OF_A_VIEWER, path
        await viewer.open("problems", MARKUP, "you need the role operator")
        await viewer.open(
            f"approvals/{scene.approval}", "You cannot approve: intern does not have the role approver"
        )

        # Finance
        await operator.open(
            "ledger",
            "1,257.5 USDC",
            "40 USDC",
            "USDC on main, by day",
            "agrees with the chain",
            "100,000 USDC",
        )
        await operator.get_by_label("Workflow").select_option("payout")
        await operator.lacks("1,257.5 USDC")
        async with operator.expect_download() as saving:
            await operator.button("Download CSV").click()
        lines = list(csv.DictReader((await (await saving.value).path()).read_text().splitlines()))
        assert [(line["kind"], line["counterparty"]) for line in lines] == [("transfer", ALICE), ("fee", "")]
        await operator.get_by_role("button", name="Read those of").click()
        await operator.says("as read at", "spare on main")

        await operator.plan("Emergency stop", "Signer board")
        assert await operator.serious_faults() == []
        await operator.confirm("Freeze every signer", "1 payment(s) are proposed")
        assert all(signer["frozen"] for signer in (await rig.get("status"))["signers"])
