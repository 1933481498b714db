"""Opening and resolving incidents. Their notices are journaled with them, and the monitor delivers those."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from uuid import UUID

from rflow_channels.alert import Alert
from rflow_journal import incidents, notify
from rflow_journal.base import Connection
from rflow_journal.incidents import Incident
from rflow_journal.notify import Topic
from rflow_project.models.project import Project


class IncidentKind(StrEnum):
    HALT = "halt"
    CIRCUIT = "circuit"
    WATCHER = "watcher"
    REORG = "reorg"
    # The monitor opens and resolves the rest.
    LIVENESS = "liveness"
    INDEXER = "indexer"
    SERVICE = "service"
    RPC = "rpc"
    NONCE = "nonce"
    PARKED = "parked"
    FROZEN = "frozen"
    BALANCE = "balance"
    UNDECODABLE = "undecodable"
    NETWORK = "network"


@dataclass(frozen=True)
class NewIncident:
    kind: IncidentKind
    about: str
    message: str
    workflow: str | None = None
    severity: str = "error"
    channels: Sequence[str] | None = None  # by default those of config.monitoring
    mark: str | None = None

    @property
    def subject(self) -> str:
        return self.about if self.kind == IncidentKind.LIVENESS else f"__{self.kind}:{self.about}"


async def queue_notices(
    db: Connection, channels: Collection[str], alert: Alert, incident_id: UUID | None = None
) -> None:
    if channels:
        await incidents.queue_notices(db, set(channels), asdict(alert), incident_id)
        await notify.send(db, Topic.NOTICES)


async def open_incident(db: Connection, project: Project, trouble: NewIncident) -> None:
    """Does nothing while its subject has an open one."""
    channels = project.incident_channels if trouble.channels is None else trouble.channels
    incident = await incidents.open_one(
        db,
        kind=trouble.kind,
        subject=trouble.subject,
        workflow_name=trouble.workflow,
        severity=trouble.severity,
        message=trouble.message,
        channels=channels,
        mark=trouble.mark,
    )
    if incident:
        alert = Alert(
            incident.kind, incident.subject, "firing", incident.severity, incident.message, str(incident.id)
        )
        await queue_notices(db, channels, alert, incident.id)
        await notify.send(db, Topic.INCIDENTS)


async def resolve(db: Connection, ended: Iterable[Incident], *, only: Collection[str] | None = None) -> None:
    """`only` narrows the channels that hear of it."""
    if ids := [incident.id for incident in ended]:
        for incident in await incidents.resolve(db, ids):
            message = f"Resolved: {incident.message}"
            alert = Alert(
                incident.kind, incident.subject, "resolved", incident.severity, message, str(incident.id)
            )
            await queue_notices(
                db, [name for name in incident.channels if only is None or name in only], alert, incident.id
            )
        await notify.send(db, Topic.INCIDENTS)


async def resolve_for(db: Connection, workflow: str, *kinds: IncidentKind) -> None:
    found = await incidents.list_open(db)
    await resolve(
        db, [incident for incident in found if incident.workflow_name == workflow and incident.kind in kinds]
    )


# `status` says these with or without a monitor, in the same words so that each shows once.
def service_is_down(name: str) -> str:
    return f"no {name} is running"


def signer_is_frozen(name: str, why: str) -> str:
    return f"signer {name} is frozen: {why}"


def network_is_halted(name: str, why: str) -> str:
    return f"network {name} is halted: {why}"
