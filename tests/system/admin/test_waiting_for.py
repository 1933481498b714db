"""An unfinished run says what holds it."""

from tests.support.stuck import get_stuck, what_it_waits_for


async def test_each_parked_run_names_its_wait_and_a_settled_one_names_none(rig):
    await get_stuck(rig)
    run = {found["workflow"]: found["id"] for found in (await rig.get("runs"))["items"]}
    approval, (delay,) = await rig.pending_approval(), (await rig.get("delays"))["items"]
    assert [await what_it_waits_for(rig, run[name]) for name in ("waits", "asks", "payout")] == [
        "the event Message",
        f"approval {approval['id']}",
        None,
    ]
    assert (await what_it_waits_for(rig, run["naps"]))[:19] == delay["wake_at"][:19]
    await rig.change("workflows/naps/pause")
    assert await what_it_waits_for(rig, run["naps"]) == "naps is paused by operator"
    await rig.change("signers/hot/freeze")
    await rig.change(f"approvals/{approval['id']}/approve")
    await rig.reaches(run["asks"], "waiting_tx")
    assert "signer hot is frozen" in (await rig.command("rflowctl", "runs", "show", run["asks"])).stdout
    assert (await rig.get("sends", pending=True))["items"][0]["waiting_for"] == "signer hot is frozen"
