"""Silence, and incidents that cannot be delivered."""

import pytest

from tests.support.incidents import QUIET, an_hour_passes, rounds, told
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _ops(rig, sink):
    rig.variables["OPS"] = f"{sink.url}/ops"


async def test_a_fresh_boot_and_a_pause_raise_no_breach_and_a_pause_resolves_only_the_pager(rig, sink):
    pager = {
        "notifications": {
            "channels": {"pager": {"pagerduty": {"routing_key": "${OPS}", "base_url": sink.url}}}
        }
    }
    await rig.apply(QUIET, pager, "workflows: {job: {liveness: {notify: [ops, pager]}}}")
    await an_hour_passes(rig)
    await rig.start("admin", "monitor")
    await rounds(rig)
    assert await rig.open_incidents() == []
    await an_hour_passes(rig)
    await rig.incident("job")
    await rig.change("workflows/job/pause")
    await an_hour_passes(rig)
    await rounds(rig)
    await rig.change("workflows/job/resume")
    await rounds(rig)
    assert (await told(rig, "job"), "job" in await rig.open_incidents()) == (["firing"], False)
    assert [event.json["event_action"] for event in sink.at("/v2/enqueue")] == ["trigger", "resolve"]


async def test_a_notice_is_tried_for_a_day_and_then_shows_in_doctor(rig, sink):
    sink.answer("/ops", 500)
    rig.variables["GONE"] = f"{sink.url}/gone"
    sink.answer("/gone", 404)
    await rig.run(
        QUIET,
        "{notifications: {channels: {chat: {slack: {url: '${GONE}'}}}}, config: {monitoring: {notify: [ops, chat]}}}",
    )
    await rig.start("monitor")
    await rounds(rig)
    await an_hour_passes(rig)
    await rig.incident("job")

    async def given_up():
        await rig.sql("""
            UPDATE rflow.notices SET due_at = now(), queued_at = now() - attempts * interval '3 hours'
            WHERE (outcome->>'attempts')::int = attempts AND due_at IS NOT NULL
        """)
        rig.services["monitor"].loops.notify("notices")
        return await rig.value("SELECT count(*) = 0 FROM rflow.notices WHERE due_at IS NOT NULL")

    await until(given_up)
    (incident,) = (await rig.get("status"))["incidents"]
    assert incident["notified"] == {
        "ops": {"firing": {"status": "failed", "attempts": 9, "error": "it answered HTTP 500"}},
        "chat": {"firing": {"status": "failed", "attempts": 1, "error": "it answered HTTP 404"}},
    }
    assert (len(sink.at("/ops")), len(sink.at("/gone"))) == (9, 1)
    findings = (await rig.get("doctor"))["findings"]
    assert sorted(found["subject"] for found in findings if found["kind"] == "lost_notice") == ["chat", "ops"]


async def test_a_429_costs_a_notice_no_attempt(rig, sink):
    sink.answer("/ops", 429, 200)
    await rig.run(QUIET)
    await rig.start("monitor")
    await rounds(rig)
    await an_hour_passes(rig)
    await until(lambda: rig.value("SELECT outcome->>'status' = 'delivered' FROM rflow.notices"))
    assert (await rig.value("SELECT attempts FROM rflow.notices"), len(sink.at("/ops"))) == (1, 2)
