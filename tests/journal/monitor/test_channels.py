import asyncio

import pytest

from rflow_channels.alert import Alert
from rflow_channels.delivery import GAPS
from rflow_journal import incidents
from tests.support.projects import manual
from tests.support.vendors import PATHS
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("slack", {"headers": {"Retry-After": "600"}}),
        ("discord", {"text": '{"retry_after": 600.5}'}),
        ("telegram", {"text": '{"parameters": {"retry_after": 600}}'}),
    ],
)
async def test_a_rate_limit_is_waited_out(rig, vendors, sink, name, reply):
    sink.answer(PATHS[name], 429, **reply)
    await rig.apply(
        vendors.project,
        manual("{id: check, assert: {that: false}}", on_failure="halt"),
        {"config": {"monitoring": {"notify": name}}},
    )
    await rig.start("admin", "executor", "monitor")
    await rig.trigger()
    await until(lambda: rig.value("SELECT outcome->>'status' = 'retrying' FROM rflow.notices"))
    assert 500 < await rig.value("SELECT extract(epoch FROM due_at - now()) FROM rflow.notices") <= 601


async def test_a_slow_channel_is_sent_one_message_at_a_time(rig, sink, monkeypatch):
    monkeypatch.setitem(GAPS, "webhook", 0)
    sink.hold("/slow", release := asyncio.Event())
    await rig.apply({"notifications": {"channels": {"ops": {"webhook": {"url": f"{sink.url}/slow"}}}}})
    for number in range(3):
        alert = Alert("approval", f"run {number}", "firing", "info", "hello", str(number))
        await rig.database.transact(incidents.queue_notices, ["ops"], alert, None)
    await rig.start("monitor")
    await until(lambda: sink.at("/slow"))
    await rig.turns("monitor", "notices")
    at_once = len(sink.at("/slow"))
    release.set()
    await until(lambda: len(sink.at("/slow")) == 3)
    assert at_once == 1
