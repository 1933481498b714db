"""Postgres dies while sends are in flight. What was paid is read from the chain."""

import asyncio

from tests.support.sending import BOOK_AND_PAY, assert_each_paid_once
from tests.support.waiting import until


async def test_a_postgres_crash_loses_nothing_and_needs_no_restart(rig, chain, postgres):
    rig.variables["RFLOW_LEASE"] = "2s"
    await rig.run(BOOK_AND_PAY)
    await rig.start("monitor")
    chain.orders(1, 40)
    await until(lambda: rig.value("SELECT count(*) > 0 FROM rflow.sends WHERE nonce >= 0"))
    try:
        await asyncio.to_thread(postgres.stop, "immediate")
        chain.orders(41, 20)
        await until(lambda: not any(service.is_ready for service in rig.services.values()))
        for url in rig.urls.values():
            health, ready = [await rig.api.get(f"{url}/{probe}") for probe in ("health", "ready")]
            assert (health.status_code, health.json()["status"], ready.status_code) == (200, "degraded", 503)
        assert (await rig.api.get("status")).json()["code"] == "UNAVAILABLE"
    finally:
        await asyncio.to_thread(postgres.start)
    await rig.runs_in("completed", 60)
    assert_each_paid_once(chain, 60)
    await until(
        lambda: all(service.is_ready and not service.loops.problems for service in rig.services.values())
    )
