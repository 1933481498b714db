"""The circuit breaker's count and its trial run."""

from tests.support.breakers import breaker_is, time_out_breaker
from tests.support.projects import manual

CHECK = "{id: check, assert: {that: '${{ trigger.input.ok }}'}}"


async def test_a_success_or_the_window_resets_the_count(rig):
    await rig.run(manual(CHECK, circuit_breaker="{failure_threshold: 2, window: 1m}"))

    async def play(*results):
        for ok in results:
            await rig.reaches(await rig.trigger(ok=ok), "completed" if ok else "dead_letter")

    await play(False, True, False)
    await rig.sql("""UPDATE rflow.workflows SET circuit_failures = '["2000-01-01T00:00:00Z"]'""")
    await play(False, False)
    assert await rig.refusal("workflows/job/trigger") == "CIRCUIT_OPEN"


async def test_the_oldest_held_run_is_the_trial(rig):
    steps = (
        f"[{{id: first, if: '${{{{ trigger.input.ok }}}}', delay: 1h}}, {CHECK}, {{id: second, delay: 1h}}]"
    )
    await rig.run(manual(steps, circuit_breaker="{failure_threshold: 1, reset_timeout: 1h}"))
    older, newer = [await rig.trigger(ok=True) for _ in range(2)]
    await rig.runs_in("waiting_delay", 2)
    await rig.reaches(await rig.trigger(ok=False), "dead_letter")
    await rig.skip_delays()
    await rig.runs_in("queued", 2)
    await time_out_breaker(rig)
    await rig.reaches(older, "waiting_delay")
    assert (await rig.show(newer))["status"] == "queued"
    assert await rig.refusal("workflows/job/trigger") == "CIRCUIT_OPEN"
    await rig.skip_delays()
    await rig.reaches(newer, "waiting_delay")
    await breaker_is(rig, "closed")
