"""Listing runs that events started."""

from tests.support.projects import PAYOUT


async def test_runs_are_listed_newest_first_by_page_status_and_transaction(rig, chain):
    await rig.run(PAYOUT)
    trigger = chain.orders(1, 5)["transactionHash"].to_0x_hex()
    ids = await rig.runs_in("completed", 5)
    first = await rig.get("runs", limit=3)
    second = await rig.get("runs", limit=3, after=first["next"])
    assert ([run["id"] for run in first["items"] + second["items"]], second["next"]) == (ids[::-1], None)
    assert (
        (await rig.get("runs", status="dead_letter"))["items"]
        == (await rig.get("runs", workflow="other"))["items"]
        == []
    )
    sent = (await rig.show(ids[2]))["step"]["pay"]["output"]["tx_hash"]
    assert [run["id"] for run in (await rig.get("runs", tx=sent))["items"]] == [ids[2]]
    assert len((await rig.get("runs", tx=trigger))["items"]) == 5
