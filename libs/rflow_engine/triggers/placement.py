"""Where a workflow starts to read a chain, and whether that could repeat another's payments."""

from collections.abc import Sequence
from dataclasses import dataclass

from rflow_engine.triggers import repeats
from rflow_engine.triggers.activity import source_of
from rflow_engine.triggers.sources import LogSource
from rflow_journal import cursors
from rflow_journal.base import Connection
from rflow_project.models.project import Project
from rflow_project.models.trigger import ChainTrigger
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True)
class Placement:
    chain_id: int
    events: list[str]
    block: int | None  # what a new cursor counts as processed; None is the head, which only an indexer knows
    lowest_block: int = 0  # the lowest that an operator may set it to


def placements(project: Project, workflow: Workflow) -> list[Placement]:
    """Where the workflow starts to read each chain that its trigger listens on."""
    by_chain: dict[int, list[ChainTrigger]] = {}
    for trigger, _ in workflow.chain_triggers:
        by_chain.setdefault(project.network(trigger.network).chain_id, []).append(trigger)
    return [_placement(project, chain_id, triggers) for chain_id, triggers in by_chain.items()]


def _placement(project: Project, chain_id: int, triggers: Sequence[ChainTrigger]) -> Placement:
    sources = [LogSource.of(project, event) for trigger in triggers if (event := trigger.heard_event)]
    deployed_in = min((source.start_block or 0 for source in sources), default=0)
    asked = triggers[0].first_block
    block: int | None
    if isinstance(asked, int):
        block = max(asked, deployed_in) - 1
    else:
        block = deployed_in - 1 if asked == "deployment" else None
    activity = [source for trigger in triggers if (source := source_of(project, trigger))]
    events = sorted(
        {fingerprint for source in sources for fingerprint in source.fingerprints}
        | {fingerprint for source in activity for fingerprint in source.fingerprints}
    )
    return Placement(chain_id, events, block, max(deployed_in - 1, 0))


async def place_cursors(db: Connection, project: Project) -> None:
    """Gives each workflow a cursor on each of its chains, and puts all other cursors aside."""
    await cursors.deactivate_all(db)
    for name, workflow in project.workflows.items():
        for placement in placements(project, workflow):
            await cursors.activate(db, name, placement.chain_id, placement.events, placement.block)


async def repeated_history(db: Connection, old: Project, new: Project, renames: dict[str, str]) -> list[str]:
    """A warning for each workflow that sends, and would read events which another has handled.

    Claims are for each workflow, so it would pay for them again.
    """
    known = {
        (renames.get(c.workflow_name, c.workflow_name), c.chain_id): c for c in await cursors.list_all(db)
    }
    senders = {renames.get(name, name) for name, workflow in old.workflows.items() if workflow.sends}
    warnings = []
    for name, workflow in new.workflows.items():
        for placement in placements(new, workflow) if workflow.sends else ():
            own = known.get((name, placement.chain_id))
            start = own.block if own and own.block is not None else placement.block
            fresh = set(placement.events) - set(own.events if own and own.active and name in senders else ())
            by_cursors = [
                f"{name} sends, and would read blocks {start + 1} to {other.block}, "
                f"where {other_name} has handled the same event"
                for (other_name, chain_id), other in known.items()
                if other is not own and chain_id == placement.chain_id and fresh.intersection(other.events)
                if start is not None and other.block is not None and other.block > start
            ]
            warnings += by_cursors
            if fresh and start is not None and not by_cursors:
                known_as = next((before for before, after in renames.items() if after == name), name)
                paid = await repeats.paid_by_another(db, new, name, placement.chain_id, start, known_as)
                warnings += [paid] if paid else []
    return warnings
