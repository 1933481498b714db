from tests.support.projects import PAYOUT, manual
from tests.support.waiting import until

NOTE, FAIL = "{id: note, set: {}}", "{id: check, assert: {that: false}}"


async def test_retention_prunes_only_old_settled_lineages_and_a_rescan_still_pays_nothing(rig, chain):
    project = [
        PAYOUT,
        manual(NOTE, "old"),
        manual(FAIL, "dead"),
        manual(NOTE, "undoable", rollback_window="30d"),
        manual(NOTE, "young"),
        "networks: {main: {max_reorg_depth: 3}}",
    ]
    await rig.run(*project)
    chain.order(amount=7)
    (paid,) = await rig.runs_in("completed")
    old = (await rig.reaches(await rig.trigger("old"), "completed"))["id"]
    await rig.reaches((await rig.change(f"runs/{old}/replay"))["result"]["new_run_id"], "completed")
    for name, status in (("dead", "dead_letter"), ("undoable", "completed"), ("young", "completed")):
        await rig.reaches(await rig.trigger(name), status)
    chain.mine(5)
    await until(lambda: rig.value("SELECT final AND NOT EXISTS (SELECT FROM rflow.anchors) FROM rflow.sends"))
    await rig.sql(
        "UPDATE rflow.workflow_runs SET settled_at = settled_at - interval '8 days' WHERE workflow_name <> 'young'"
    )
    await rig.start("monitor")
    await rig.turns("monitor", "housekeeping")
    assert await rig.value("SELECT count(*) FROM rflow.step_attempts") == 6
    await rig.apply(*project, "config: {retention: 7d}")
    await rig.turns("monitor", "housekeeping")
    kept = await rig.sql(
        "SELECT workflow_name FROM rflow.step_attempts JOIN rflow.workflow_runs ON id = run_id ORDER BY 1"
    )
    assert kept == [("dead",), ("undoable",), ("young",)]
    assert [await rig.refusal(f"runs/{paid}/{verb}") for verb in ("replay", "rollback")] == [
        "NO_CHECKPOINT"
    ] * 2
    assert (await rig.show(paid))["step"]["pay"]["transactions"][0]["status"] == "confirmed"
    await rig.change("cursors/payout/main/set", block=0)
    await rig.indexed()
    assert (await rig.statuses("payout"), len(chain.payments())) == (["completed"], 1)
