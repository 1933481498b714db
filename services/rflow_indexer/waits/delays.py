"""Ends the delays that go by this chain's clock."""

from datetime import UTC, datetime

from rflow_indexer.chain.view import ChainView
from rflow_journal import chain_delays, leases, notify, run_transitions, runs
from rflow_journal.base import Connection
from rflow_journal.notify import Topic

_AT_ONCE = 200


async def end_due(view: ChainView, earliest: datetime | None) -> bool:
    """Whether more may be due, after waking the runs whose time a confirmed block has reached."""
    if (
        earliest is None
        or earliest.timestamp() > view.head.timestamp
        or (confirmed := await view.confirmed()) < 0
    ):
        return False
    (header,) = await view.headers({confirmed})
    block_time = datetime.fromtimestamp(header.timestamp, UTC)
    return earliest <= block_time and await view.database.transact(_wake, view, confirmed, block_time)


async def _wake(db: Connection, view: ChainView, block: int, block_time: datetime) -> bool:
    await leases.fence(db, view.lease)
    due = await chain_delays.due(db, view.chain_id, block_time, _AT_ONCE)
    locked = await runs.lock_free(db, [delay.run_id for delay in due])
    # Read again under the locks: a run may have gone on to a later delay.
    due = await chain_delays.due(db, view.chain_id, block_time, _AT_ONCE)
    found = await runs.get_many(db, [delay.run_id for delay in due if delay.run_id in locked])
    # A resume or an apply has an executor hold a sleeping run for a moment.
    asleep = [run for run in found.values() if run.lease_owner is None]
    for run in asleep:
        if run.progress and chain_delays.awaited_by(run):
            state = run.progress["state"] | {"block_number": block}
            await run_transitions.cut_delay_short(db, run, state)
    await chain_delays.forget(db, [run.id for run in asleep])
    await notify.send(db, Topic.RUNS)
    return len(asleep) == _AT_ONCE
