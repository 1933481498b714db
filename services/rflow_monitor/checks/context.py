"""What one round of checks is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from rflow_journal.base import Connection
from rflow_journal.incidents import Incident
from rflow_project.models.project import Project


@dataclass(frozen=True)
class Heights:
    head: int
    confirmed: int


@dataclass(frozen=True)
class CheckContext:
    db: Connection
    project: Project
    now: datetime
    booted_at: datetime
    open: Sequence[Incident]
    # By network: what the monitor itself saw there, or why it saw nothing.
    heights: Mapping[str, Heights | str]
