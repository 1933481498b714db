"""A sweep may take another run's deposit along, so that the other finds nothing. If it is lost, both sweep again."""

from collections.abc import Iterable, Sequence

from rflow_engine.lineages.account import load_account
from rflow_engine.lineages.entries import State
from rflow_engine.reorgs import reactions, restarts
from rflow_engine.reorgs.reactions import Reaction
from rflow_engine.sends import sweeps
from rflow_engine.workflows import definitions
from rflow_journal import lineage_notes, runs
from rflow_journal import sweeps as stored_sweeps
from rflow_journal.base import Connection
from rflow_journal.sends import Send


async def relying_on(db: Connection, void: Iterable[Send]) -> list[Send]:
    """The sweeps that found nothing after one of these had been mined."""
    return [
        later
        for send in void
        if send.sweep and send.was_undone
        for later in await stored_sweeps.refused_after(db, send)
        if sweeps.found_nothing(later) and later.lineage_id != send.lineage_id
    ]


async def sweep_again(db: Connection, empty: Sequence[Send]) -> None:
    """The caller holds the locks of their lineages and workflows."""
    project = (await definitions.load(db)).project
    for send in empty:
        run = await runs.get(db, send.run_id)
        assert run is not None
        account = await load_account(db, run)
        entry = account.entry(send.step_key)
        if entry.state is not State.DECIDED_AGAINST or not entry.send or entry.send.id != send.id:
            continue
        reaction = reactions.on_changed_step(account, matters_from=entry.step_id)
        if (
            reaction is Reaction.REDO_FROM_STEP
            and not account.newest.lease_owner
            and entry.key == entry.step_id
        ):
            await restarts.redo_from(db, project, account, entry.step_id)
        elif reaction is not Reaction.NOTHING:
            why = (
                f"step {entry.key} found nothing at {send.sender}, but a reorg has undone the sweep before it"
            )
            await lineage_notes.flag(db, send.lineage_id, why, stops_lineage=False)
