from tests.support.projects import manual
from tests.support.waiting import until

FAIL = "{id: check, assert: {that: false, message: broken}}"
NAP = "{id: nap, delay: 1h}"


def watcher(name="watch", options="workflows: '*'", steps="{id: note, set: {}}"):
    return manual(steps, name, trigger=f"{{workflow_error: {{{options}}}}}")


async def fired(rig, name="watch"):
    return [run["trigger"]["failed"]["workflow"] for run in (await rig.get("runs", workflow=name))["items"]][
        ::-1
    ]


async def test_a_watcher_is_claimed_with_the_failure_and_told_of_it(rig):
    await rig.apply(manual(FAIL), watcher())
    await rig.start("admin", "executor")
    await rig.sql("ALTER TABLE rflow.workflow_runs ADD born xid8 DEFAULT pg_current_xact_id()")
    run_id = await rig.trigger()
    run = await rig.run_in("completed", "watch")
    error = {"kind": "assertion", "message": "broken", "step_id": "check"}
    assert run["trigger"] == {
        "failed": {
            "workflow": "job",
            "run_id": run_id,
            "step_id": "check",
            "status": "dead_letter",
            "error": error,
        }
    }
    assert run["trigger_key"] == f"wferr:{run_id}"
    settled_by = await rig.value("SELECT xmin::text FROM rflow.workflow_runs WHERE workflow_name = 'job'")
    assert settled_by == await rig.value(
        "SELECT born::text FROM rflow.workflow_runs WHERE workflow_name = 'watch'"
    )


async def test_on_and_workflows_choose_which_failures_fire(rig):
    sources = [manual(FAIL, policy, on_failure=policy) for policy in ("dead_letter", "drop", "halt")]
    watchers = [
        watcher("default"),
        watcher("failed", "workflows: '*', on: failed"),
        watcher("named", "workflows: drop, on: [failed, dead_letter]"),
    ]
    await rig.run(*sources, *watchers)
    for name, status in (("dead_letter", "dead_letter"), ("drop", "failed"), ("halt", "failed")):
        await rig.reaches(await rig.trigger(name), status)
    assert [await fired(rig, name) for name in ("default", "failed", "named")] == [
        ["dead_letter"],
        ["drop", "halt"],
        ["drop"],
    ]


async def test_each_matrix_run_fires_on_its_own(rig):
    await rig.run(manual(FAIL, matrix="{n: [1, 2, 3]}"), watcher())
    await rig.trigger()
    await rig.runs_in("dead_letter", 3)
    assert await fired(rig) == ["job"] * 3


async def test_a_superseded_run_and_a_changed_definition_reach_neither_watcher_nor_breaker(rig):
    options = {"concurrency": "{on_conflict: supersede}", "circuit_breaker": "{failure_threshold: 1}"}
    everything = watcher(options="workflows: '*', on: [failed, dead_letter]")
    await rig.run(manual(f"[{NAP}, {FAIL}]", **options), everything)
    await rig.trigger()
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_delay")
    await rig.apply(manual(f"[{NAP}, {{id: other, set: {{}}}}]", **options), everything)
    await rig.skip_delays()
    await rig.reaches(run_id, "dead_letter")
    assert await rig.statuses() == ["superseded", "dead_letter"]
    assert await rig.value("SELECT circuit_state FROM rflow.workflows WHERE name = 'job'") == "closed"


async def test_a_watchers_own_failure_fires_no_watcher_but_opens_an_incident(rig, capsys):
    steps = "{id: check, assert: {that: '${{ vars.mended }}'}}"
    await rig.run(manual(FAIL), watcher(steps=steps), watcher("other"), "vars: {mended: false}")
    await rig.trigger()
    await rig.runs_in("dead_letter", workflow="watch")
    assert (await fired(rig, "other"), await rig.open_incidents()) == (["job"], ["__watcher:watch"])
    logged = []
    await until(
        lambda: (
            logged.extend(capsys.readouterr().out.splitlines())
            or any("[error" in line and "watch" in line for line in logged)
        )
    )
    await rig.apply(manual(FAIL), watcher(steps=steps), "vars: {mended: true}")
    await rig.trigger()
    await rig.runs_in("completed", workflow="watch")
    assert await rig.open_incidents() == []


async def test_a_paused_watcher_skips(rig):
    await rig.run(manual(FAIL), watcher())
    await rig.change("workflows/watch/pause")
    await rig.reaches(await rig.trigger(), "dead_letter")
    await rig.change("workflows/watch/resume")
    assert await fired(rig) == []
