"""Inspecting a deployment while it is busy."""

import asyncio

from tests.support.projects import PAYOUT


async def test_fifty_inspections_at_once_succeed_under_load(rig, chain):
    await rig.run(PAYOUT)
    await rig.start("admin:2")
    chain.orders(1, 300)
    await rig.runs_in("completed")
    paths = [
        f"{rig.urls[name]}/v1/{path}"
        for name in ("admin", "admin:2")
        for path in ("state", "state", "audit?kind=read", "doctor?deep=true", "runs")
    ]
    chain.orders(301, 200)
    replies = await asyncio.gather(*(rig.api.get(path) for path in paths * 5))
    assert [reply.status_code for reply in replies] == [200] * 50
    seen = [reply.json()["runs"] for reply in replies if reply.url.path == "/v1/state"]
    assert any(runs != seen[0] for runs in seen), "the executor was idle"
    assert await rig.value("SELECT count(*) FROM rflow.operator_audit WHERE kind = 'read'") == 50
