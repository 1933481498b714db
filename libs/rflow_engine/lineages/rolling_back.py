"""Beginning a rollback."""

from rflow_engine.runs import interruptions
from rflow_journal import approvals, moves, notify, rollbacks, run_transitions, sends, steps, waits
from rflow_journal.base import Connection
from rflow_journal.documents import ErrorRecord
from rflow_journal.notify import Topic
from rflow_journal.rollbacks import RollbackRequest
from rflow_journal.runs import Run
from rflow_journal.statuses import RollbackCause

_MOVES = {
    RollbackCause.OPERATOR: moves.ROLL_BACK,
    RollbackCause.FAILURE: moves.ROLL_BACK_FAILURE,
    RollbackCause.REORG: moves.ROLL_BACK_REORG,
}


async def begin(db: Connection, run: Run, request: RollbackRequest, error: ErrorRecord | None = None) -> None:
    """Starts a rollback, which executors then carry out. The caller holds the run's lock."""
    if request.cause != RollbackCause.FAILURE:
        await interruptions.record(db, [run])
    for family in (sends, waits, approvals):
        await family.withdraw(db, [run.id])
    attempts = await steps.of_runs(db, [run.id])
    await rollbacks.add(db, run, request, after_attempt=len(attempts[run.id]))
    await run_transitions.reopen(db, [run], _MOVES[request.cause], error=error or run.error)
    await notify.send(db, Topic.RUNS)
