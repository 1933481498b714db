import pytest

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
