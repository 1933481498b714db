"""Finding payments by an address."""

import pytest

from tests.support.carriers import paying
from tests.support.chain import ALICE, BOB


@pytest.mark.parametrize("newest_sends", [1, 4], ids=["among all sends", "among the newest"])
async def test_the_newest_payments_to_an_address_come_first(rig, monkeypatch, newest_sends):
    monkeypatch.setattr("rflow_journal.searching._NEWEST_SENDS", newest_sends)
    await rig.run(paying("hot"))
    paid = [
        (await rig.reaches(await rig.trigger(amount=1, to=to), "completed"))["id"]
        for to in (ALICE, ALICE, ALICE, ALICE, BOB)
    ]
    found = await rig.get("search", q=ALICE, limit=2)
    assert ([each["run_id"] for each in found["items"]], found["has_more"]) == ([paid[3], paid[2]], True)
