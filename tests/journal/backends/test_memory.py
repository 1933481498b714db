"""Counters and state."""

import asyncio

from tests.support.projects import manual, merge
from tests.support.waiting import until

LIMIT = "{id: limit, counter: {key: '${{ trigger.input.who }}', add: '${{ trigger.input.n }}', per: 24h, max: '${{ vars.most }}'}}"
CHECK = "{id: check, assert: {that: '${{ trigger.input.n != vars.bad }}'}}"
COUNTED = merge(manual(f"[{LIMIT}, {CHECK}]"), {"vars": {"most": 10, "bad": 7}})


async def values(rig, **query):
    return {each["key"]: each["value"] for each in (await rig.get("values", **query))["items"]}


async def ends(rig, status, workflow="job", **given):
    return await rig.reaches(await rig.trigger(workflow, **given), status)


async def test_racing_runs_on_two_executors_never_pass_the_max(rig):
    await rig.run(COUNTED)
    await rig.start("executor:2")
    await asyncio.gather(*(rig.trigger(who=who, n=3) for who in ["ann"] * 12 + ["ben"]))
    await rig.runs_in("dead_letter", 9)
    await rig.runs_in("completed", 4)
    assert await values(rig) == {"ann": 9, "ben": 3}
    assert "max of 10 per 1d, of which 9 is used" in (await rig.run_in("dead_letter"))["error"]["message"]
    await rig.sql(
        "UPDATE rflow.counter_additions SET added_at = added_at - interval '25 hours' WHERE added_before < 6"
    )
    assert (await ends(rig, "completed", who="ann", n=6))["step"]["limit"]["output"] == {
        "value": 9,
        "remaining": 1,
    }
    assert "key: it is empty" in (await ends(rig, "dead_letter", who=None, n=1))["error"]["message"]


async def test_a_failed_run_gives_back_and_must_fit_again_when_it_is_revived(rig):
    await rig.run(COUNTED)
    failed = await ends(rig, "dead_letter", who="ann", n=7)
    done = await ends(rig, "completed", who="ann", n=6)
    await rig.reaches((await rig.change(f"runs/{done['id']}/replay"))["result"]["new_run_id"], "completed")
    assert await values(rig) == {"ann": 6}
    # Nor does a new id for the step get it past.
    renamed = manual(f"[{LIMIT.replace('id: limit', 'id: cap')}, {CHECK}]")
    for project in (COUNTED, renamed):
        await rig.apply(COUNTED, project, {"vars": {"bad": 0}})
        await rig.change(f"runs/{failed['id']}/retry")
        assert (await rig.reaches(failed["id"], "dead_letter"))["error"]["kind"] == "limit"
    await rig.apply(COUNTED, {"vars": {"bad": 0, "most": 13}})
    await rig.change(f"runs/{failed['id']}/retry")
    await rig.reaches(failed["id"], "completed")
    assert await values(rig) == {"ann": 13}


async def test_an_operator_sets_a_counter_and_a_rename_keeps_it(rig):
    await rig.run(COUNTED)
    await ends(rig, "completed", who="ann", n=9)
    reply = await rig.change("values/set", workflow="job", key="ann", value="2")
    assert reply["result"] == {"kind": "counter", "value": 2, "previous": 9}
    assert await rig.refusal("values/set", namespace="typo", key="ann", value=2) == "WRONG_STATE"
    assert await rig.refusal("values/set", workflow="job", key="ann", value=-1) == "INVALID_REQUEST"
    await rig.apply({"vars": COUNTED["vars"]}, manual(f"[{LIMIT}, {CHECK}]", "renamed", renamed_from="job"))
    await ends(rig, "dead_letter", "renamed", who="ann", n=9)
    await ends(rig, "completed", "renamed", who="ann", n=8)
    assert await values(rig, workflow="renamed", key="ann") == {"ann": 10}


async def test_each_item_counts_once(rig):
    each = "{id: limit, for_each: {items: [1, 2, 3], parallel: 3}, counter: {add: '${{ item }}', namespace: desk}}"
    await rig.run(manual(each), manual(each, "other"))
    await ends(rig, "completed")
    run = await ends(rig, "completed", "other")
    assert [item["value"] for item in run["step"]["limit"]["output"]] == [7, 9, 12]


async def test_a_write_is_atomic_and_no_replay_repeats_it(rig):
    await rig.run(manual("{id: next, state: {key: n, default: 0, set: '${{ previous + 1 }}'}}"))
    await rig.start("executor:2")
    run_ids = await asyncio.gather(*(rig.trigger() for _ in range(12)))
    runs = [await rig.reaches(run_id, "completed") for run_id in run_ids]
    assert sorted(run["step"]["next"]["output"]["value"] for run in runs) == list(range(1, 13))
    replay = await rig.reaches(
        (await rig.change(f"runs/{run_ids[0]}/replay"))["result"]["new_run_id"], "completed"
    )
    assert (replay["step"]["next"]["output"], await values(rig)) == (
        runs[0]["step"]["next"]["output"],
        {"n": 12},
    )


async def test_if_equals_fails_its_step_and_a_rollback_can_put_a_value_back(rig):
    steps = """{id: take, state: {key: owner, set: '${{ trigger.input.who }}', if_equals: null},
        compensate: {state: {key: owner, set: '${{ steps.take.previous }}'}}}"""
    await rig.run(manual(steps))
    first = await ends(rig, "completed", who="ann")
    assert (await ends(rig, "dead_letter", who="ben"))["error"]["kind"] == "conflict"
    assert await values(rig) == {"owner": "ann"}
    await rig.change(f"runs/{first['id']}/rollback", wait=60)
    await ends(rig, "completed", who="cat")
    assert await values(rig) == {"owner": "cat"}


async def test_a_rehearsal_reads_state_and_changes_nothing(rig):
    steps = f"[{LIMIT}, {{id: next, state: {{key: n, default: 0, set: '${{{{ previous + 1 }}}}'}}}}]"
    await rig.run(COUNTED, manual(steps, output="'${{ steps.next.value }}'"))
    await ends(rig, "completed", who="ann", n=9)
    started = await rig.post("rehearsals", workflow="job", trigger={"who": "ann", "n": 9})

    async def report():
        return (await rig.get(f"rehearsals/{started.json()['id']}"))["runs"]

    assert ((await until(report))[0]["output"], await values(rig)) == (2, {"ann": 9, "n": 1})


async def test_a_revived_run_is_held_to_todays_window_and_amount(rig):
    def job(per, add, bad):
        limit = f"{{id: limit, counter: {{add: '${{{{ {add} }}}}', per: {per}, max: 20}}}}"
        return merge(manual(f"[{limit}, {CHECK}]"), {"vars": {"bad": bad}})

    await rig.run(job("1h", "trigger.input.n", 7))
    failed = await ends(rig, "dead_letter", n=7)
    await ends(rig, "completed", n=10)
    await rig.sql("UPDATE rflow.counter_additions SET added_at = added_at - interval '2 hours'")
    await rig.apply(job("24h", "trigger.input.n * 2", 0))
    await rig.change(f"runs/{failed['id']}/retry")
    error = (await rig.reaches(failed["id"], "dead_letter"))["error"]
    assert error["message"] == "adding 14 would pass the max of 20 per 1d, of which 10 is used"
