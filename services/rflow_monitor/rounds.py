"""One round of checks: opens an incident for each new trouble, and resolves those that have passed."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.workflows import definitions
from rflow_journal import incidents, leases, presence
from rflow_journal.base import Connection, now
from rflow_journal.leases import Lease
from rflow_monitor.checks import address_sets, networks, services, signers
from rflow_monitor.checks.context import CheckContext, Heights
from rflow_monitor.checks.silence import check_silence
from rflow_project.models.project import Project
from rflow_values.durations import duration_text

_CHECKS = (
    networks.stalls,
    networks.outages,
    signers.wallets,
    signers.stuck_sends,
    address_sets.stopped_sets,
    services.dead_services,
    services.undecodable_logs,
)
_NOT_OURS = (
    IncidentKind.HALT,
    IncidentKind.CIRCUIT,
    IncidentKind.WATCHER,
    IncidentKind.REORG,
    IncidentKind.HISTORY,
    IncidentKind.LEDGER,
    IncidentKind.LIVENESS,
)
# A restart or one dropped request must page nobody.
_OFTEN_BRIEF = (
    IncidentKind.SERVICE,
    IncidentKind.RPC,
    IncidentKind.PARKED,
    IncidentKind.SIGNER,
    IncidentKind.ADDRESS_SET,
)
_KEEP_HEARTBEATS = timedelta(days=1)


class Rounds:
    def __init__(self, lease: timedelta) -> None:
        self._lease = lease
        self._first_seen: dict[str, datetime] = {}

    async def make(self, db: Connection, lease: Lease, heights: Mapping[str, Heights | str]) -> None:
        await leases.fence(db, lease)
        await presence.forget_lapsed(db, _KEEP_HEARTBEATS)
        project = (await definitions.load(db)).project
        moment = await now(db)
        context = CheckContext(
            db,
            project,
            moment,
            await presence.booted_at(db) or moment,
            await incidents.list_open(db),
            heights,
        )
        await check_silence(context)
        troubles = {trouble.subject: trouble for check in _CHECKS async for trouble in check(context)}
        ours = {incident.subject: incident for incident in context.open if incident.kind not in _NOT_OURS}
        await alerts.resolve(db, [incident for subject, incident in ours.items() if subject not in troubles])
        self._first_seen = {subject: self._first_seen.get(subject, moment) for subject in troubles}
        patience = min(project.stall_after, 3 * self._lease)
        for subject, trouble in troubles.items():
            has_lasted = (
                moment - self._first_seen[subject] >= patience and moment - context.booted_at >= self._lease
            )
            if subject not in ours and (has_lasted or trouble.kind not in _OFTEN_BRIEF):
                await alerts.open_incident(db, project, trouble)


def describe(project: Project) -> str:
    """What is being watched."""
    parts = [
        f"liveness of {name} ({duration_text(workflow.liveness.max_silence)})"
        for name, workflow in project.workflows.items()
        if workflow.liveness
    ]
    parts += [f"balance of {name}" for name, signer in project.signers.items() if signer.min_balance]
    if monitoring := project.config.monitoring:
        parts.append(f"indexer stalls ({duration_text(project.stall_after)}), services, RPCs and nonces")
        parts += ["pinging heartbeat_url"] if monitoring.heartbeat_url else []
    watched = "; ".join(parts) or "no liveness or config.monitoring is declared"
    return f"monitor: {watched}. Checking every {duration_text(project.check_interval)}."
