"""The incident that an unattended reconciliation opens. Its `mark` says which job that was, and of which blocks."""

from dataclasses import dataclass
from uuid import UUID

from rflow_engine.incidents.alerts import IncidentKind
from rflow_journal import incidents
from rflow_journal.base import Connection
from rflow_journal.incidents import Incident
from rflow_project.models.project import Project


@dataclass(frozen=True)
class Differing:
    job_id: UUID
    chain_id: int
    first: int
    last: int

    @property
    def mark(self) -> str:
        return f"{self.job_id}:{self.chain_id}:{self.first}:{self.last}"

    def command(self, project: Project) -> str:
        network = project.network_name(self.chain_id)
        return (
            f"rflowctl ledger reconcile --network {network} --from-block {self.first} --to-block {self.last}"
        )


async def list_open(db: Connection) -> list[tuple[Incident, Differing]]:
    found = []
    for incident in await incidents.list_open(db):
        if incident.kind == IncidentKind.LEDGER and incident.mark:
            job_id, *numbers = incident.mark.split(":")
            found.append((incident, Differing(UUID(job_id), *map(int, numbers))))
    return found
