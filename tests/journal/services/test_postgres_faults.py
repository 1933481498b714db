"""A transaction that never ends."""

import asyncpg

from tests.support.projects import manual
from tests.support.waiting import until


async def test_a_transaction_that_stays_open_is_reported_and_holds_up_nothing(rig):
    await rig.run(manual("{id: note, set: {}}"), "config: {monitoring: {interval: 50ms}}")
    await rig.start("monitor")
    analyst = await asyncpg.connect(rig.variables["DATABASE_URL"])
    await analyst.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM rflow.workflow_runs")
    await rig.reaches(await rig.trigger(), "completed")
    await until(
        lambda: (
            (rig.services["monitor"].metrics.get_sample_value("rflow_oldest_transaction_seconds") or 0) > 1
        )
    )
    await analyst.close()
    assert "autovacuum_vacuum_scale_factor=0" in await rig.value(
        "SELECT reloptions FROM pg_class WHERE relname = 'workflow_runs'"
    )
