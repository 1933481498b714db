"""An unfinished run says what holds it."""

import pytest

from tests.system.admin.test_inspection import get_stuck
from tests.support.projects import manual
from tests.support.waiting import until


async def holdup(rig, run_id):
    return (await rig.show(run_id))["waiting_for"]


async def test_each_parked_run_names_its_wait_and_a_settled_one_names_none(rig):
    await get_stuck(rig)
    run = {found["workflow"]: found["id"] for found in (await rig.get("runs"))["items"]}
    approval, (delay,) = await rig.pending_approval(), (await rig.get("delays"))["items"]
    assert [await holdup(rig, run[name]) for name in ("waits", "asks", "payout")] == [
        "the event Message",
        f"approval {approval['id']}",
        None,
    ]
    assert (await holdup(rig, run["naps"]))[:19] == delay["wake_at"][:19]
    await rig.change("workflows/naps/pause")
    assert await holdup(rig, run["naps"]) == "naps is paused by operator"
    await rig.change("signers/hot/freeze")
    await rig.change(f"approvals/{approval['id']}/approve")
    await rig.reaches(run["asks"], "waiting_tx")
    assert "signer hot is frozen" in (await rig.command("rflowctl", "runs", "show", run["asks"])).stdout
    assert (await rig.get("sends", pending=True))["items"][0]["waiting_for"] == "signer hot is frozen"


@pytest.mark.parametrize("each", ["", "for_each: {items: [1, 2]},"])
async def test_a_run_that_lacks_a_variable_says_so_and_goes_on_once_it_is_there(rig, each):
    call = "{url: '${{ vars.sink }}/a', headers: {X-Key: '${{ secrets.key }}'}}"
    await rig.run(
        "secrets: {key: '${LATE}'}", manual(f"{{id: call, {each} http_call: {call}}}", concurrency="1")
    )
    first, second = await rig.trigger(), await rig.trigger()

    async def names_the_variable():
        return "the variable LATE is not set" in (await holdup(rig, first) or "")

    await until(names_the_variable)
    assert await holdup(rig, second) == "its turn under `concurrency`"
    await rig.stop("executor")
    await rig.start("executor", LATE="it-has-come")
    await rig.runs_in("completed", 2)
