"""What a job is given."""

from dataclasses import dataclass

from rflow_chain.node import Node
from rflow_engine.workflows.definitions import Revision
from rflow_executor.effects.live import Effects
from rflow_journal.database import Database
from rflow_journal.jobs import Job
from rflow_project.models.project import Project


@dataclass
class JobContext:
    database: Database
    effects: Effects
    revision: Revision
    job: Job
    percent: int = 0  # the job sets it as it goes

    @property
    def project(self) -> Project:
        return self.revision.project

    def node(self, network: str) -> Node:
        return self.effects.nodes.get(self.project, network)
