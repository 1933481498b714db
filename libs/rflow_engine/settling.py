"""Ending runs, with everything that follows from an ending."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rflow_journal import sends, transitions
from rflow_journal.base import Connection
from rflow_journal.runs import Run, RunStatus


@dataclass(frozen=True, slots=True)
class Ending:
    run: Run
    status: RunStatus
    error: dict[str, Any] | None = None


async def settle(db: Connection, endings: Sequence[Ending]) -> None:
    """The caller holds the locks of the runs and of their workflows."""
    await transitions.settle(db, [(ending.run, ending.status, ending.error) for ending in endings])
    await sends.withdraw(db, [ending.run.id for ending in endings])
