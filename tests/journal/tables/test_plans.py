import pytest
from sqlalchemy import text

from rflow_engine.runs import settling
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import definitions
from rflow_journal import listings, runs, workflows
from rflow_journal.listings import Window
from tests.support.projects import manual

ROWS_READ = """
    SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'workflow_runs'
"""


@pytest.fixture
def database_url(own_database_url):
    """The dead rows of earlier tests would change the plans."""
    return own_database_url


def key(number):
    """As long as a log's, which makes the right index the taller one."""
    return f"{number:0200}"


async def fire(db, name, count):
    state = (await workflows.lock(db, [name]))[name]
    firings = [Firing(key(number), {"input": {}}) for number in range(count)]
    await settling.fire(db, await definitions.load(db), state, firings)


async def test_the_claim_gate_reads_a_row_for_each_trigger_however_stale_the_statistics(rig):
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


async def newest(db):
    return list((await runs.newest_of_each_workflow(db)).values())


def listed(window, status=None):
    async def read(db):
        return (await listings.runs(db, window, status)).items

    return read


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (newest, ["busy", "quiet"]),
        (listed(Window(2, workflow="quiet")), ["quiet"] * 2),
        (listed(Window(2, workflow="quiet"), "queued"), ["quiet"] * 2),
        (listed(Window(2, after=3000, workflow="busy")), ["busy"] * 2),
        (listed(Window(2), "queued"), ["busy"] * 2),
    ],
)
async def test_a_quiet_workflows_newest_runs_are_not_sought_through_all_that_came_after(rig, read, expected):
    async def count(db):
        before = await db.scalar(text(ROWS_READ))
        found = await read(db)
        return sorted(run.workflow_name for run in found), await db.scalar(text(ROWS_READ)) - before

    await rig.apply(manual("{id: note, set: {}}", "quiet"), manual("{id: note, set: {}}", "busy"))
    await rig.database.transact(fire, "quiet", 2000)
    await rig.database.transact(fire, "busy", 3000)
    await rig.sql("ANALYZE rflow.workflow_runs")

    found, rows_read = await rig.database.transact(count)
    assert found == expected
    assert len(expected) <= rows_read <= 30
