"""Opening and resolving incidents. Their notices are journaled with them, and the monitor delivers those."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from rflow_channels.alert import Alert
from rflow_journal import incidents, notify
from rflow_journal.base import Connection
from rflow_journal.incidents import Incident, IncidentOpening
from rflow_journal.notify import Topic
from rflow_project.models.project import Project


class IncidentKind(StrEnum):
    HALT = "halt"
    CIRCUIT = "circuit"
    WATCHER = "watcher"
    REORG = "reorg"
    HISTORY = "history"
    LEDGER = "ledger"
    # The monitor opens and resolves the rest.
    LIVENESS = "liveness"
    INDEXER = "indexer"
    SERVICE = "service"
    RPC = "rpc"
    NONCE = "nonce"
    PARKED = "parked"
    FROZEN = "frozen"
    SIGNER = "signer"
    BALANCE = "balance"
    UNDECODABLE = "undecodable"
    NETWORK = "network"
    ADDRESS_SET = "address_set"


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
        """What tells it from other incidents. It is stored, so its form must never change."""
        return self.about if self.kind == IncidentKind.LIVENESS else f"__{self.kind}:{self.about}"


async def queue_notices(
    db: Connection, channels: Collection[str], alert: Alert, incident_id: UUID | None = None
) -> None:
    """Journals an alert for each channel, for a monitor to deliver."""
    if channels:
        await incidents.queue_notices(db, set(channels), alert, incident_id)
        await notify.send(db, Topic.NOTICES)


async def open_incident(db: Connection, project: Project, new: NewIncident) -> None:
    """Opens an incident and queues its alerts, unless its subject already has an open one."""
    channels = project.incident_channels if new.channels is None else new.channels
    incident = await incidents.open_one(
        db,
        IncidentOpening(
            kind=new.kind,
            subject=new.subject,
            workflow_name=new.workflow,
            severity=new.severity,
            message=new.message,
            channels=channels,
            mark=new.mark,
        ),
    )
    if incident:
        alert = Alert(
            incident.kind, incident.subject, "firing", incident.severity, incident.message, str(incident.id)
        )
        await queue_notices(db, channels, alert, incident.id)
        await notify.send(db, Topic.INCIDENTS)


async def resolve(db: Connection, ended: Iterable[Incident], *, only: Collection[str] | None = None) -> None:
    """Resolves incidents, and tells the channels that heard of them, or of those only the ones named."""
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
    """Resolves a workflow's open incidents of these kinds."""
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
