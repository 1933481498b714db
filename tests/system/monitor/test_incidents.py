"""Incidents, as rflowctl shows and mends them."""

import pytest

from tests.support.chain import HOT
from tests.support.incidents import QUIET, WATCHED, an_hour_passes, rounds, told
from tests.support.projects import PAYOUT
from tests.support.sending import in_flight
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("forks")


@pytest.fixture(autouse=True)
def _ops(rig, sink):
    rig.variables["OPS"] = f"{sink.url}/ops"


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
