from sqlalchemy import text

from rflow_engine import definitions, settling
from rflow_engine.claims import Firing
from rflow_journal import runs, workflows
from tests.support.projects import manual

ROWS_READ = """
    SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'workflow_runs'
"""


def key(number):
    """As long as a log's, which makes the right index the taller one."""
    return f"{number:0200}"


async def test_the_claim_gate_reads_a_row_for_each_trigger_however_stale_the_statistics(rig):
    async def fire(db, name, count):
        state = (await workflows.lock(db, [name]))[name]
        firings = [Firing(key(number), {"input": {}}) for number in range(count)]
        await settling.fire(db, await definitions.load(db), state, firings)

    async def look_up(db):
        before = await db.scalar(text(ROWS_READ))
        found = await runs.claimed(db, "young", [key(number) for number in range(4950, 5050)])
        return [identity for identity, _ in found], await db.scalar(text(ROWS_READ)) - before

    await rig.apply(manual("{id: note, set: {}}", "old"), manual("{id: note, set: {}}", "young"))
    await rig.database.transact(fire, "old", 1)
    await rig.database.transact(fire, "young", 1)
    await rig.sql("ANALYZE rflow.workflow_runs")
    await rig.database.transact(fire, "young", 5000)

    found, rows_read = await rig.database.transact(look_up)
    assert found == [key(number) for number in range(4950, 5000)]
    assert 50 <= rows_read <= 110
