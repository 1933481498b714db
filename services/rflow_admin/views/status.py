"""The state of the whole deployment, from what the services have published."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Amount, view_of
from rflow_admin.views.cursors import list_cursors
from rflow_engine.incidents import alerts, overview
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.workflows.definitions import Revision
from rflow_journal import approvals, incidents, presence, runs, tallies, workflows
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_journal.workflows import WorkflowState
from rflow_project.models.project import Project
from rflow_values.durations import duration_text


class ServiceStatus(BaseModel):
    name: str
    replicas: int
    revision: int | None
    """The oldest revision that a replica follows."""
    reasons: list[str]


class Backfill(BaseModel):
    percent: int
    seconds_left: int


class NetworkStatus(BaseModel):
    name: str
    chain_id: int
    head: int | None
    lag: int | None
    """Confirmed blocks that the slowest unpaused cursor has yet to read."""
    backfill: Backfill | None
    error: str | None
    halted: str | None
    seen_at: datetime | None
    throttled_by: list[str]
    """The endpoints that have limited our rate in the last minute."""
    is_current: bool
    """False while no indexer runs. The rest is then what one last reported."""


class SignerStatus(BaseModel):
    name: str
    network: str
    address: str | None
    balance: Amount | None
    low_balance: bool
    next_nonce: int | None
    in_flight: int
    frozen: str | None
    awaits_key: bool
    """No executor has reached its key yet, so it cannot send."""
    is_current: bool
    """False while no executor runs. The balance is then what one last reported."""


class LastRun(BaseModel):
    id: UUID
    status: str
    created_at: datetime


class WorkflowStatus(BaseModel):
    name: str
    paused_by: str | None
    activity: dict[str, int]
    """Runs by status."""
    last_run: LastRun | None
    max_silence: str | None
    liveness: Literal["OK", "BREACHED"] | None
    is_current: bool
    """False while no monitor runs, and so nothing judges its liveness."""
    unread_blocks: int | None
    """Confirmed blocks that its slowest cursor has yet to read, even if it is paused."""


class IncidentView(BaseModel):
    id: UUID
    kind: str
    subject: str
    workflow: str | None
    severity: str
    message: str
    notified: dict[str, Any]
    """How delivery went, by channel."""
    opened_at: datetime


class Status(BaseModel):
    project: str
    revision: int
    healthy: bool
    reasons: list[str]
    incidents: list[IncidentView]
    services: list[ServiceStatus]
    networks: list[NetworkStatus]
    signers: list[SignerStatus]
    workflows: list[WorkflowStatus]
    pending_approvals: int


async def read_status(db: Connection, revision: Revision) -> Status:
    project = revision.project
    services = await service_statuses(db)
    troubles = await incidents.list_open(db)
    alive = {service.name: bool(service.replicas) for service in services}
    signers = [
        view_of(SignerStatus, signer, is_current=alive["executor"])
        for signer in await overview.signers(db, project)
    ]
    networks = [
        view_of(NetworkStatus, network, is_current=alive["indexer"])
        for network in await overview.networks(db, project)
    ]
    reasons = [
        *(incident.message for incident in troubles),
        *(alerts.service_is_down(service.name) for service in services if not service.replicas),
        *(reason for service in services for reason in service.reasons),
        *(network.error for network in networks if network.error),
        *(alerts.network_is_halted(network.name, network.halted) for network in networks if network.halted),
        *(alerts.signer_is_frozen(signer.name, signer.frozen) for signer in signers if signer.frozen),
    ]
    breached = {incident.workflow_name for incident in troubles if incident.kind == IncidentKind.LIVENESS}
    return Status(
        project=project.name,
        revision=revision.number,
        healthy=not reasons,
        reasons=list(dict.fromkeys(reasons)),
        incidents=[view_of(IncidentView, incident) for incident in troubles],
        services=services,
        networks=networks,
        signers=signers,
        workflows=await _workflow_statuses(db, project, breached, alive),
        pending_approvals=await approvals.count_pending(db),
    )


async def service_statuses(db: Connection) -> list[ServiceStatus]:
    alive = await presence.alive(db)
    statuses = []
    for name in presence.SERVICES:
        replicas = [heartbeat for heartbeat in alive if heartbeat.service == name]
        oldest = min((replica.revision or 0 for replica in replicas), default=None)
        reasons = sorted({reason for replica in replicas for reason in replica.reasons})
        statuses.append(ServiceStatus(name=name, replicas=len(replicas), revision=oldest, reasons=reasons))
    return statuses


async def _workflow_statuses(
    db: Connection, project: Project, breached: set[str | None], alive: dict[str, bool]
) -> list[WorkflowStatus]:
    counts = await tallies.by_workflow(db)
    newest = await runs.newest_of_each_workflow(db)
    unread: dict[str, int] = {}
    for cursor in (await list_cursors(db, project, Window(10_000))).items if alive["indexer"] else ():
        if cursor.lag is not None:
            unread[cursor.workflow] = max(cursor.lag, unread.get(cursor.workflow, 0))

    def status_of(state: WorkflowState) -> WorkflowStatus:
        name = state.name
        liveness = project.workflows[state.name].liveness
        return WorkflowStatus(
            name=name,
            paused_by=workflows.paused_by(state),
            activity=dict(counts.get(name, {})),
            last_run=view_of(LastRun, newest[name]) if name in newest else None,
            max_silence=duration_text(liveness.max_silence) if liveness else None,
            liveness=None if liveness is None else "BREACHED" if name in breached else "OK",
            is_current=alive["monitor"],
            unread_blocks=unread.get(name),
        )

    return [status_of(state) for state in await workflows.list_all(db) if state.declared]
