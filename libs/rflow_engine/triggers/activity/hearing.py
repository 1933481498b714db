"""The firings of one workflow on one page of blocks."""

from collections.abc import Sequence
from typing import Any

from rflow_chain.activity.records import Heard
from rflow_chain.records import Log
from rflow_engine.triggers.activity import source_of
from rflow_engine.triggers.activity.source import ActivitySource, Blocks
from rflow_engine.triggers.firings import Firing
from rflow_journal.database import Database
from rflow_project.models.project import Project
from rflow_project.models.trigger import ChainTrigger

Sources = list[tuple[ActivitySource, list[dict[str, Any]]]]  # each with the combinations that listen to it


def sources_of(project: Project, forms: Sequence[tuple[ChainTrigger, list[dict[str, Any]]]]) -> Sources:
    return [(source, combinations) for form, combinations in forms if (source := source_of(project, form))]


async def firings_on(
    database: Database, sources: Sources, logs: Sequence[Heard], blocks: Blocks
) -> list[tuple[Log, Firing]]:
    """Each firing once, for all the combinations that hear it, in the chain's order."""
    found: dict[str, tuple[Log, Firing]] = {}
    for source, combinations in sources:
        for log, firing in await source.heard(database, logs, blocks):
            _, first = found.setdefault(firing.identity, (log, firing))
            first.combinations = [*(first.combinations or ()), *combinations]
    return sorted(
        found.values(), key=lambda pair: (pair[0].block_number, pair[0].tx_index, pair[0].log_index)
    )
