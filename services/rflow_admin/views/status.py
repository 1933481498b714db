"""The state of the whole deployment, from what the services have published."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Amount
from rflow_engine.definitions import Revision
from rflow_journal import cursors, lanes, presence, runs, sends, tallies, workflows
from rflow_journal.base import Connection
from rflow_project.models.project import Project


class ServiceStatus(BaseModel):
    name: str
    replicas: int
    revision: int | None
    """The oldest revision that a replica follows."""
    reasons: list[str]


class NetworkStatus(BaseModel):
    name: str
    chain_id: int
    head: int | None
    lag: int | None
    """Confirmed blocks that the slowest unpaused cursor has yet to read."""
    error: str | None
    seen_at: datetime | None


class SignerStatus(BaseModel):
    name: str
    network: str
    address: str | None
    balance: Amount | None
    low_balance: bool
    next_nonce: int | None
    in_flight: int
    frozen: str | None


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


class Status(BaseModel):
    project: str
    revision: int
    healthy: bool
    reasons: list[str]
    services: list[ServiceStatus]
    networks: list[NetworkStatus]
    signers: list[SignerStatus]
    workflows: list[WorkflowStatus]


async def read_status(db: Connection, revision: Revision) -> Status:
    project = revision.project
    services, signers = await service_statuses(db), await signer_statuses(db, project)
    flows = await _workflow_statuses(db, project)
    networks = await network_statuses(db, project, paused={flow.name for flow in flows if flow.paused_by})
    reasons = [
        *(f"no {service.name} is running" for service in services if not service.replicas),
        *(reason for service in services for reason in service.reasons),
        *(network.error for network in networks if network.error),
        *(f"signer {s.name} is frozen on {s.network}: {s.frozen}" for s in signers if s.frozen),
    ]
    return Status(
        project=project.name,
        revision=revision.number,
        healthy=not reasons,
        reasons=list(dict.fromkeys(reasons)),
        services=services,
        networks=networks,
        signers=signers,
        workflows=flows,
    )


async def service_statuses(db: Connection) -> list[ServiceStatus]:
    alive, statuses = await presence.alive(db), []
    for name in presence.SERVICES:
        replicas = [heartbeat for heartbeat in alive if heartbeat.service == name]
        oldest = min((replica.revision or 0 for replica in replicas), default=None)
        reasons = sorted({reason for replica in replicas for reason in replica.reasons})
        statuses.append(ServiceStatus(name=name, replicas=len(replicas), revision=oldest, reasons=reasons))
    return statuses


async def network_statuses(db: Connection, project: Project, paused: set[str]) -> list[NetworkStatus]:
    views, statuses = await presence.networks(db), []
    moving = [
        cursor
        for cursor in await cursors.list_all(db)
        if cursor.active and cursor.workflow_name not in paused
    ]
    for name, network in project.networks.items():
        view = views.get(network.chain_id)
        blocks = [c.block for c in moving if c.chain_id == network.chain_id and c.block is not None]
        confirmed = view.confirmed if view else None
        statuses.append(
            NetworkStatus(
                name=name,
                chain_id=network.chain_id,
                head=view and view.head,
                lag=None if confirmed is None else max(confirmed - min(blocks, default=confirmed), 0),
                error=view and view.error,
                seen_at=view and view.seen_at,
            )
        )
    return statuses


async def signer_statuses(db: Connection, project: Project) -> list[SignerStatus]:
    addresses, statuses = await lanes.signer_addresses(db), []
    known = {(lane.chain_id, lane.address): lane for lane in await lanes.list_all(db)}
    in_flight = {(signer, chain_id): count for signer, chain_id, count, _ in await sends.in_flight(db)}
    for name, signer in project.signers.items():
        for network in project.networks_of_signer(name):
            chain_id = project.networks[network].chain_id
            lane = known.get((chain_id, addresses.get(name, "")))
            balance = lane.balance if lane else None
            statuses.append(
                SignerStatus(
                    name=name,
                    network=network,
                    address=addresses.get(name),
                    balance=balance,
                    low_balance=balance is not None and balance < (signer.min_balance or 0),
                    next_nonce=lane and lane.next_nonce,
                    in_flight=in_flight.get((name, chain_id), 0),
                    frozen=lane and lane.frozen,
                )
            )
    return statuses


async def _workflow_statuses(db: Connection, project: Project) -> list[WorkflowStatus]:
    counts, newest = await tallies.by_workflow(db), await runs.newest_of_each_workflow(db)
    return [
        WorkflowStatus(
            name=state.name,
            paused_by=workflows.paused_by(state),
            activity=dict(counts.get(state.name, {})),
            last_run=LastRun.model_validate(newest[state.name], from_attributes=True)
            if state.name in newest
            else None,
        )
        for state in await workflows.list_all(db)
        if state.declared
    ]
