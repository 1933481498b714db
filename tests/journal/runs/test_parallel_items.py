"""The items of a `for_each` that go side by side."""

import asyncio

import pytest

from tests.support.lineages import call
from tests.support.projects import manual
from tests.support.waiting import until

EACH = """{id: each, for_each: {items: [a, b, c, d, e, f], parallel: 5},
    http_call: {url: '${{ vars.sink }}/item/${{ item }}', body: {}}}"""


@pytest.mark.parametrize("how", ["pause", "cancel"])
async def test_no_item_begins_after_a_stop(rig, sink, how):
    sink.hold("/slow", answer := asyncio.Event())
    await rig.apply(manual(f"[{call('slow')}, {EACH}]"))
    await rig.start("admin", "executor")
    run = await rig.trigger()
    await until(lambda: sink.at("/slow"))
    await rig.change("workflows/job/pause" if how == "pause" else f"runs/{run}/cancel")
    answer.set()
    await until(lambda: not rig.services["executor"]._pool._held)
    await rig.stop("executor")
    assert [request.path for request in sink.received] == ["/slow"]
