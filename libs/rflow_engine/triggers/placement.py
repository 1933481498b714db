"""Where a workflow starts to read a chain, and whether that could repeat another's payments."""

from dataclasses import dataclass

from rflow_engine.triggers.sources import LogSource
from rflow_journal import cursors
from rflow_journal.base import Connection
from rflow_project.models.project import Project
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True)
class Placement:
    chain_id: int
    events: list[str]
    block: int | None  # what a new cursor counts as processed; None is the head, which only an indexer knows
    lowest_block: int = 0  # the lowest that an operator may set it to


def placements(project: Project, workflow: Workflow) -> list[Placement]:
    """One for each chain."""
    found = [
        Placement(project.network(trigger.network).chain_id, [], None)
        for trigger, _ in workflow.block_triggers
    ]
    by_chain: dict[int, list[LogSource]] = {}
    for trigger, _ in workflow.event_triggers:
        source = LogSource.of(project, trigger)
        by_chain.setdefault(source.chain_id, []).append(source)
    for chain_id, sources in by_chain.items():
        start = min(source.start_block or 0 for source in sources)
        asked = workflow.event_triggers[0][0].from_block
        block = None if asked == "latest" else (start if asked == "deployment" else max(asked, start)) - 1
        events = sorted({fingerprint for source in sources for fingerprint in source.fingerprints})
        found.append(Placement(chain_id, events, block, max(start - 1, 0)))
    return found


async def place_cursors(db: Connection, project: Project) -> None:
    await cursors.deactivate_all(db)
    for name, workflow in project.workflows.items():
        for placement in placements(project, workflow):
            await cursors.activate(db, name, placement.chain_id, placement.events, placement.block)


async def repeated_history(db: Connection, old: Project, new: Project, renames: dict[str, str]) -> list[str]:
    """Claims are per workflow, so a sender that reads what another has read would pay for it again."""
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
            warnings += [
                f"{name} sends, and would read blocks {start + 1} to {other.block}, "
                f"where {other_name} has handled the same event"
                for (other_name, chain_id), other in known.items()
                if other is not own and chain_id == placement.chain_id and fresh.intersection(other.events)
                if start is not None and other.block is not None and other.block > start
            ]
    return warnings
