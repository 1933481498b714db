"""An unfinished run says what holds it."""

import pytest

from tests.support.projects import manual
from tests.support.stuck import what_it_waits_for
from tests.support.waiting import until


@pytest.mark.parametrize("each", ["", "for_each: {items: [1, 2]},"])
async def test_a_run_that_lacks_a_variable_says_so_and_goes_on_once_it_is_there(rig, each):
    call = "{url: '${{ vars.sink }}/a', headers: {X-Key: '${{ secrets.key }}'}}"
    await rig.run(
        "secrets: {key: '${LATE}'}", manual(f"{{id: call, {each} http_call: {call}}}", concurrency="1")
    )
    first, second = await rig.trigger(), await rig.trigger()

    async def names_the_variable():
        return "the variable LATE is not set" in (await what_it_waits_for(rig, first) or "")

    await until(names_the_variable)
    assert await what_it_waits_for(rig, second) == "its turn under `concurrency`"
    await rig.stop("executor")
    await rig.start("executor", LATE="it-has-come")
    await rig.runs_in("completed", 2)
