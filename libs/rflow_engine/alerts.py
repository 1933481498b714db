"""Opening and resolving incidents. Their notices are journaled with them, and the monitor delivers those."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from uuid import UUID

from rflow_channels.alert import Alert
from rflow_journal import incidents, signals
from rflow_journal.base import Connection
from rflow_journal.incidents import Incident
from rflow_journal.signals import Signal
from rflow_project.models.project import Project


class IncidentKind(StrEnum):
    HALT = "halt"
    CIRCUIT = "circuit"
    WATCHER = "watcher"


@dataclass(frozen=True)
class Trouble:
    kind: IncidentKind
    about: str
    message: str
    workflow: str | None = None
    severity: str = "error"

    @property
    def subject(self) -> str:
        return f"__{self.kind}:{self.about}"


async def notify(
    db: Connection, channels: Collection[str], alert: Alert, incident_id: UUID | None = None
) -> None:
    if channels:
        await incidents.queue_notices(db, set(channels), asdict(alert), incident_id)
        await signals.send(db, Signal.NOTICES)


async def open_incident(db: Connection, project: Project, trouble: Trouble) -> None:
    """Does nothing while its subject has an open one."""
    channels = project.incident_channels
    incident = await incidents.open_one(
        db,
        kind=trouble.kind,
        subject=trouble.subject,
        workflow_name=trouble.workflow,
        severity=trouble.severity,
        message=trouble.message,
        channels=channels,
    )
    if incident:
        alert = Alert(
            incident.kind, incident.subject, "firing", incident.severity, incident.message, str(incident.id)
        )
        await notify(db, channels, alert, incident.id)


async def resolve(db: Connection, ended: Iterable[Incident]) -> None:
    if ids := [incident.id for incident in ended]:
        for incident in await incidents.resolve(db, ids):
            message = f"Resolved: {incident.message}"
            alert = Alert(
                incident.kind, incident.subject, "resolved", incident.severity, message, str(incident.id)
            )
            await notify(db, incident.channels, alert, incident.id)


async def resolve_for(db: Connection, workflow: str, *kinds: IncidentKind) -> None:
    found = await incidents.list_open(db)
    await resolve(
        db, [incident for incident in found if incident.workflow_name == workflow and incident.kind in kinds]
    )
