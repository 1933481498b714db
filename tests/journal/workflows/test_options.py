"""on_failure and concurrency."""

from tests.support.chain import ALICE
from tests.support.projects import manual
from tests.support.waiting import until

FAIL = "{id: check, assert: {that: false, message: broken}}"
NAP = "{id: nap, delay: 1h}"


async def test_continue_hands_the_error_to_later_steps(rig):
    await rig.run(
        manual("""
        - {id: fine, set: {}, on_failure: continue}
        - {id: check, assert: {that: false, message: broken}, on_failure: continue}
        - {id: note, set: {errors: ["${{ steps.fine.error }}", "${{ steps.check.error.message }}"]}}
        """)
    )
    steps = (await rig.reaches(await rig.trigger(), "completed"))["step"]
    assert (steps["check"]["status"], steps["note"]["output"]) == ("failed", {"errors": [None, "broken"]})


async def test_a_steps_dead_letter_overrides_the_workflow(rig):
    await rig.run(manual(FAIL[:-1] + ", on_failure: dead_letter}", on_failure="halt"))
    await rig.reaches(await rig.trigger(), "dead_letter")
    assert (await rig.get("workflows"))["items"][0]["paused_by"] is None


async def test_halt_pauses_the_workflow_with_an_incident_until_it_is_resumed(rig, sink):
    alerting = {
        "config": {"monitoring": {"notify": "ops"}},
        "notifications": {"channels": {"ops": {"webhook": {"url": sink.url}}}},
    }
    await rig.run(manual(FAIL, on_failure="halt"), alerting)
    await rig.start("monitor")
    await rig.reaches(await rig.trigger(), "failed")
    assert (await rig.get("workflows"))["items"][0]["paused_by"] == "halt"
    assert await rig.refusal("workflows/job/trigger") == "WORKFLOW_PAUSED"
    await rig.change("workflows/job/resume")
    await until(lambda: len(sink.received) == 2)
    assert [(notice.json["subject"], notice.json["state"]) for notice in sink.received] == [
        ("__halt:job", "firing"),
        ("__halt:job", "resolved"),
    ]


async def test_queue_counts_parked_runs_and_keeps_trigger_order_per_key(rig):
    await rig.run(manual(NAP, concurrency="{key: '${{ trigger.input.who }}'}"))
    for who in (ALICE, ALICE.lower(), "bob", ALICE):
        await rig.trigger(who=who)
    await rig.runs_in("waiting_delay", 2)
    assert await rig.statuses() == ["waiting_delay", "queued", "waiting_delay", "queued"]
    await rig.skip_delays()
    await rig.runs_in("completed", 2)
    await rig.runs_in("waiting_delay")
    assert await rig.statuses() == ["completed", "waiting_delay", "completed", "queued"]


async def test_a_changed_limit_applies_to_the_runs_that_are_waiting(rig):
    await rig.run(manual(NAP, concurrency="1"))
    for _ in range(4):
        await rig.trigger()
    await rig.apply(manual(NAP, concurrency="2"))
    await rig.runs_in("waiting_delay", 2)
    assert await rig.value("SELECT count(*) FROM rflow.workflow_runs WHERE blocked") == 2
    await rig.apply(manual(NAP))
    await rig.runs_in("waiting_delay", 4)
