import pytest

from rflow_journal import moves, run_transitions, runs, tallies
from rflow_journal.base import rows, select_record
from rflow_journal.moves import IllegalMove
from rflow_journal.run_transitions import Parking, Settlement
from rflow_journal.runs import LatestRun, Run
from rflow_journal.statuses import RunStatus
from rflow_journal.tables.runs import RunTable
from tests.support.projects import manual


@pytest.fixture
async def queued(rig):
    await rig.apply(manual("{id: note, set: {}}"))
    await rig.start("admin")
    return await rig.database.transact(runs.get, await rig.trigger())


@pytest.mark.parametrize(
    "move",
    [
        lambda db, run: run_transitions.settle(db, [Settlement(run, RunStatus.COMPLETED)]),
        lambda db, run: run_transitions.park(db, [Parking(run, RunStatus.WAITING_TX, None, None)]),
        lambda db, run: run_transitions.reopen(db, [run], moves.ROLL_BACK),
    ],
    ids=["settle", "park", "reopen"],
)
async def test_a_move_that_is_not_in_the_table_is_refused(rig, queued, move):
    with pytest.raises(IllegalMove, match="from queued to"):
        await rig.database.transact(move, queued)
    assert await rig.database.transact(runs.get, queued.id) == queued


async def test_a_run_that_is_given_another_final_status_is_counted_once(rig, queued):
    for status in (RunStatus.DEAD_LETTER, RunStatus.FAILED):
        run = await rig.database.transact(runs.get, queued.id)
        await rig.database.transact(run_transitions.settle, [Settlement(run, status)])
        assert await rig.database.transact(tallies.by_workflow) == {"job": {status: 1}}


async def test_a_row_is_never_read_as_a_record_that_it_is_not(rig):
    with pytest.raises(TypeError, match="is no Run"):
        await rig.database.transact(rows, Run, select_record(LatestRun, RunTable))
