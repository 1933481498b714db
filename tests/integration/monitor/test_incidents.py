"""Silence, stalls and the other incidents. The clock is moved by ageing the journal's own times."""

import pytest

from tests.support.chain import HOT
from tests.support.projects import PAYOUT, manual, merge
from tests.support.sending import in_flight
from tests.support.waiting import until

WATCHED = {
    "config": {"monitoring": {"interval": "50ms", "indexer_stall_after": "5m", "notify": "ops"}},
    "notifications": {"channels": {"ops": {"webhook": {"url": "${OPS}"}}}},
}
QUIET = merge(WATCHED, manual("{id: note, set: {}}", liveness="{max_silence: 30m}"))


@pytest.fixture(autouse=True)
def _ops(rig, sink):
    rig.variables["OPS"] = f"{sink.url}/ops"


async def an_hour_passes(rig):
    await rig.keep_quiet_for("1 hour")
    await rig.sql(
        """UPDATE rflow.networks SET watch = jsonb_set(watch::jsonb, '{since}', '"2000-01-01T00:00:00+00:00"')::json WHERE watch->>'since' IS NOT NULL"""
    )


async def rounds(rig, monitor="monitor"):
    await until(lambda: rig.services[monitor]._leadership.lease)
    await rig.turns(monitor, "checks")


async def told(rig, subject):
    await until(lambda: rig.value("SELECT count(*) = 0 FROM rflow.notices WHERE due_at IS NOT NULL"))
    return [notice.json["state"] for notice in rig.sink.at("/ops") if notice.json["subject"] == subject]


async def test_a_silent_workflow_pages_once_across_restarts_and_failovers_and_again_on_a_second_breach(rig):
    await rig.run(QUIET)
    await rig.start("monitor")
    await rounds(rig)
    await rig.start("monitor:2")
    await an_hour_passes(rig)
    assert "no run for 30m" in await rig.incident("job")

    async def shown_everywhere():
        pages = [(await rig.api.get(f"{rig.urls[name]}/metrics")).text for name in ("admin", "monitor")]
        return all('rflow_liveness_breached{workflow="job"} 1.0' in page for page in pages)

    await until(shown_everywhere)
    health = await rig.api.get(f"{rig.urls['admin']}/health")
    assert (health.status_code, health.json()["status"], health.json()["reasons"][0][:4]) == (
        200,
        "degraded",
        "job:",
    )
    assert "BREACHED" in (await rig.command("rflowctl", "status")).stdout
    await rig.stop("monitor")
    await rounds(rig, "monitor:2")
    await rig.stop("monitor:2")
    await rig.start("monitor")
    await rounds(rig)
    assert await told(rig, "job") == ["firing"]
    await rig.reaches(await rig.trigger(), "completed")
    await rounds(rig)
    assert (await told(rig, "job"), await rig.open_incidents()) == (["firing", "resolved"], [])
    await an_hour_passes(rig)
    await rig.incident("job")
    assert await told(rig, "job") == ["firing", "resolved", "firing"]
    assert await rig.value("SELECT count(*) FROM rflow.liveness_events WHERE subject = 'job'") == 2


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


@pytest.mark.parametrize("case", ["dead indexer", "backfill", "idle chain", "paused", "dead rpc"])
async def test_only_cursors_that_stand_still_under_a_moving_head_are_a_stall(rig, chain, proxy, case):
    await rig.run(WATCHED, PAYOUT)
    await rig.stop("indexer")
    await rig.start("monitor")
    await rounds(rig)
    if case == "paused":
        await rig.change("workflows/payout/pause")
    if case == "dead rpc":
        proxy.refuse("*", "bad gateway", status=502)
    for _ in range(2):
        chain.mine(0 if case == "idle chain" else 5)
        await rounds(rig)
        if case == "backfill":
            await rig.sql("UPDATE rflow.cursors SET block = block + 1, moved_at = now()")
            await rounds(rig)
        await an_hour_passes(rig)
        await rounds(rig)
    assert await told(rig, "__indexer:main") == (["firing"] if case == "dead indexer" else [])
    await rig.turns("monitor", "incidents", count=1)
    metrics = (await rig.api.get(f"{rig.urls['monitor']}/metrics")).text
    assert f'rflow_indexer_stalled{{network="main"}} {float(case == "dead indexer")}' in metrics
    if case == "dead indexer":
        await rig.start("indexer")
        await rig.indexed()
        await rounds(rig)
        assert await told(rig, "__indexer:main") == ["firing", "resolved"]


async def test_a_dead_service_an_outage_a_low_balance_and_a_stuck_nonce_each_open_and_close(
    rig, chain, proxy, sink
):
    own = {
        "config": {"monitoring": {"indexer_stall_after": "300ms", "heartbeat_url": f"{sink.url}/alive"}},
        "signers": {"hot": {"min_balance": 10**18}},
    }
    await in_flight(rig, PAYOUT, WATCHED, own)
    await rig.start("monitor")
    await until(lambda: len(sink.at("/alive")) > 2)
    await an_hour_passes(rig)
    await rig.sql("UPDATE rflow.sends SET nonce_taken_at = nonce_taken_at - interval '1 hour'")
    assert "nonce 0 of hot" in await rig.incident("__nonce:hot:main")
    (finding,) = (await rig.get("doctor", deep=True))["findings"]
    assert (
        await rig.command(
            "rflowctl", "signers", "freeze", "hot", "--cancel-pending", "--reason", "a stuck nonce", "--yes"
        )
    ).returncode == 0
    assert finding["hint"] == "rflowctl signers freeze hot --cancel-pending --reason 'a stuck nonce' --yes"
    await rig.incident("__frozen:hot")
    (finding,) = (await rig.get("doctor", deep=True))["findings"]
    assert (await rig.command(*finding["hint"].split())).returncode == 0
    chain.rpc("anvil_setBalance", HOT, hex(10**17))
    await rig.incident("__balance:hot:main")
    await rig.stop("admin")
    await rig.incident("__service:admin")
    proxy.refuse("*", "bad gateway", status=502)
    await rig.incident("__rpc:main")
    proxy.rules.clear()
    chain.rpc("anvil_setBalance", HOT, hex(10**19))
    chain.mine()
    await rig.start("admin")
    await until(lambda: rig.value("SELECT count(*) = 0 FROM rflow.liveness_events WHERE resolved_at IS NULL"))
    for subject in (
        "__nonce:hot:main",
        "__frozen:hot",
        "__balance:hot:main",
        "__service:admin",
        "__rpc:main",
    ):
        assert await told(rig, subject) == ["firing", "resolved"], subject


async def test_with_every_channel_failing_the_incident_shows_and_the_attempts_stop(rig, sink):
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
        await rig.sql(
            "UPDATE rflow.notices SET due_at = now() WHERE (outcome->>'attempts')::int = attempts AND due_at IS NOT NULL"
        )
        rig.services["monitor"].loops.notify("notices")
        return await rig.value("SELECT count(*) = 0 FROM rflow.notices WHERE due_at IS NOT NULL")

    await until(given_up)
    (incident,) = (await rig.get("status"))["incidents"]
    assert incident["notified"] == {
        "ops": {"firing": {"status": "failed", "attempts": 5, "error": "it answered HTTP 500"}},
        "chat": {"firing": {"status": "failed", "attempts": 1, "error": "it answered HTTP 404"}},
    }
    assert (len(sink.at("/ops")), len(sink.at("/gone"))) == (5, 1)


async def test_health_is_503_only_while_a_loop_is_wedged(rig, proxy):
    await rig.run(PAYOUT)
    async with proxy.holding("eth_getBlockByNumber") as held:
        await held.wait()
        assert (await rig.api.get(f"{rig.urls['indexer']}/health")).status_code == 200
        rig.services["indexer"].loops.wedged_after = 0.5

        async def wedged():
            reply = await rig.api.get(f"{rig.urls['indexer']}/health")
            return reply.status_code == 503 and "the loop chain 31337 is wedged" in reply.json()["reasons"]

        await until(wedged)
