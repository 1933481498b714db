"""Editing and removing workflows while they run."""

import pytest

from tests.support.projects import manual


def napping(value, **options):
    return manual(
        f"[{{id: nap, delay: 1h}}, {{id: note, set: {{step: {value}, var: '${{{{ vars.x }}}}'}}}}]", **options
    )


@pytest.mark.parametrize("edited", [napping(2), {}])
async def test_a_run_whose_steps_were_edited_or_removed_is_a_dead_letter_at_its_next_step(rig, edited):
    await rig.run(napping(1), "vars: {x: 1}")
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_delay")
    plan = await rig.apply(edited, "vars: {x: 1}")
    assert plan.consequences == [
        f"1 unfinished run(s) of job will be dead-lettered at their next step: {run_id}"
    ]
    await rig.skip_delays()
    error = (await rig.reaches(run_id, "dead_letter"))["error"]
    assert (error["kind"], error["step_id"]) == ("definition_changed", "note")


async def test_finish_keeps_the_old_steps_but_uses_the_current_vars(rig):
    await rig.run(napping(1), "vars: {x: 1}")
    run_id = await rig.trigger()
    await rig.reaches(run_id, "waiting_delay")
    await rig.apply(napping(2, on_definition_change="finish"), "vars: {x: 2}")
    await rig.skip_delays()
    assert (await rig.reaches(run_id, "completed"))["step"]["note"]["output"] == {"step": 1, "var": 2}
