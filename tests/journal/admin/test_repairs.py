"""Repairs of runs that need no chain."""

from collections import Counter

from tests.support.projects import manual
from tests.support.waiting import until

CHECK = "{id: check, assert: {that: '${{ vars.mended }}'}}"
BROKEN, MENDED = {"vars": {"mended": False}}, {"vars": {"mended": True}}


async def test_a_woken_delay_resumes_once_also_when_it_is_just_coming_due(rig, sink):
    await rig.run(
        manual(
            "[{id: nap, delay: '${{ trigger.input.nap }}'}, {id: call, http_call: {url: '${{ vars.sink }}'}}]"
        )
    )
    long = await rig.trigger(nap="1h")
    await rig.reaches(long, "waiting_delay")
    assert [(delay["run_id"], delay["step_id"]) for delay in (await rig.get("delays"))["items"]] == [
        (long, "nap")
    ]
    await rig.change(f"delays/{long}/wake")
    for n in range(20):
        assert (
            await rig.post(f"delays/{await rig.trigger(nap=f'{n * 3}ms')}/wake", confirm=True)
        ).status_code in (200, 409)
    await rig.runs_in("completed", 21)
    assert set(Counter(received.headers["Idempotency-Key"] for received in sink.received).values()) == {1}


async def test_a_reset_leaves_an_operators_pause_and_an_override_lasts_until_the_file_changes(rig):
    def project(threshold):
        return manual(CHECK, circuit_breaker=f"{{failure_threshold: {threshold}}}")

    await rig.run(project(5), BROKEN)
    await rig.change("circuits/job/configure", failure_threshold=1, reset_timeout_ms=3_600_000)
    await rig.reaches(await rig.trigger(), "dead_letter")
    await rig.change("workflows/job/pause")
    await rig.change("circuits/job/reset")
    await rig.apply(project(5), MENDED)
    circuit = await rig.get("circuits/job")
    assert (circuit["state"], circuit["failures"], circuit["overridden"]) == (
        "closed",
        0,
        ["failure_threshold", "reset_timeout_ms"],
    )
    assert (await rig.get("workflows"))["items"][0]["paused_by"] == "operator"
    await rig.apply(project(4), MENDED)
    assert (await rig.get("circuits"))["items"][0]["settings"]["failure_threshold"] == 4


async def test_retried_runs_keep_to_the_concurrency_limit(rig):
    await rig.run(project := manual(f"[{CHECK}, {{id: nap, delay: 1h}}]", concurrency=1), BROKEN)
    for _ in range(3):
        await rig.reaches(await rig.trigger(), "dead_letter")
    await rig.apply(project, MENDED)
    await rig.change("runs/retry", workflow="job", status="dead_letter")
    await rig.runs_in("waiting_delay")
    assert await rig.statuses() == ["waiting_delay", "queued", "queued"]


async def test_a_trial_that_ends_undecided_passes_its_turn_on(rig):
    steps = "[{id: nap, if: '${{ trigger.input.naps }}', delay: 1h}, {id: check, assert: {that: '${{ trigger.input.ok }}'}}]"
    await rig.run(manual(steps, circuit_breaker="{failure_threshold: 1, reset_timeout: 1ms}"))
    await rig.reaches(await rig.trigger(naps=False, ok=False), "dead_letter")
    await until(lambda: rig.value("SELECT circuit_state = 'half_open' FROM rflow.workflows"))
    trial = await rig.trigger(naps=True, ok=True)
    assert await rig.refusal("workflows/job/trigger") == "CIRCUIT_OPEN"
    await rig.change(f"runs/{trial}/cancel")
    await rig.reaches(await rig.trigger(naps=False, ok=True), "completed")
    assert (await rig.get("circuits/job"))["state"] == "closed"
