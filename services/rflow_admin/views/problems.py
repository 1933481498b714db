"""What is wrong or waiting, grouped by cause, the oldest first."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.doctor.findings import Finding, repair
from rflow_admin.doctor.setup import check_setup
from rflow_admin.doctor.stuck import check_stalls
from rflow_admin.views.cursors import CursorView, list_cursors
from rflow_admin.views.status import Status, read_status
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.lineages.account import LineageAccount, load_flagged
from rflow_engine.workflows.definitions import Revision
from rflow_journal import approvals, audit, held_work, lineage_listings, workflows
from rflow_journal.base import Connection
from rflow_journal.listings import Window
from rflow_journal.statuses import UNFINISHED, Carriage, CircuitState, RunStatus, SendStatus
from rflow_project.models.project import Project

_WAITS = {
    RunStatus.WAITING_APPROVAL: "an approval",
    RunStatus.WAITING_EVENT: "an event or a signal",
    RunStatus.WAITING_DELAY: "a time",
}
# Incidents of these kinds are left out, since another group says more about each.
_IN_OTHER_GROUPS = (
    IncidentKind.HALT,
    IncidentKind.CIRCUIT,
    IncidentKind.REORG,
    IncidentKind.FROZEN,
    IncidentKind.PARKED,
    IncidentKind.UNDECODABLE,
)


class ProblemGroup(BaseModel):
    kind: str
    """A finding's of `doctor`, a run's status, or paused, flagged, held_sends, proposals or incident."""
    severity: Literal["error", "warning", "waiting"]
    subject: str
    workflow: str | None = None
    error_kind: str | None = None
    message: str
    count: int = 1
    since: datetime | None = None
    """Null where nothing records that."""
    oldest_run_id: UUID | None = None
    unread: list[CursorView] | None = None
    """Of a paused workflow: where its triggers wait to be read."""
    hint: str | None = None


class Problems(BaseModel):
    items: list[ProblemGroup]
    """What is wrong, and after that what only waits."""


async def read_problems(db: Connection, revision: Revision) -> Problems:
    project = revision.project
    status = await read_status(db, revision)
    findings = [each async for each in check_setup(db, project, status)]
    findings += [each async for each in check_stalls(db, project)]
    groups = [
        *_of_findings(findings, status),
        *await _of_pauses(db, project, status),
        *await _of_runs(db),
        *await _of_rollbacks(db),
        *_of_flags(await load_flagged(db)),
        *await _of_sends(db),
    ]
    never = datetime.min.replace(tzinfo=UTC)
    return Problems(
        items=sorted(groups, key=lambda group: (group.severity == "waiting", group.since or never))
    )


def _of_findings(findings: Iterable[Finding], status: Status) -> list[ProblemGroup]:
    groups: dict[tuple[str, str], ProblemGroup] = {}
    incidents = [each for each in status.incidents if each.kind not in _IN_OTHER_GROUPS]
    told = set()
    for finding in findings:
        alike = [each for each in status.incidents if each.message in finding.message]
        told |= {each.id for each in alike}
        key = (finding.kind, finding.workflow or finding.message)
        count = groups[key].count + 1 if key in groups else 1
        since = min((each.opened_at for each in alike), default=None)
        # Findings come newest first, so the group keeps the oldest.
        groups[key] = ProblemGroup(**dict(finding), count=count, since=since)
    return [
        *groups.values(),
        *(
            ProblemGroup(
                kind="incident",
                severity="error",
                subject=each.subject,
                workflow=each.workflow,
                message=each.message,
                since=each.opened_at,
            )
            for each in incidents
            if each.id not in told
        ),
    ]


async def _of_pauses(db: Connection, project: Project, status: Status) -> list[ProblemGroup]:
    groups = []
    counts = {each.name: each.activity for each in status.workflows}
    for state in await workflows.list_all(db):
        if not workflows.paused_by(state):
            continue
        name = state.name
        held = sum(count for word, count in counts.get(name, {}).items() if word in UNFINISHED)
        cursors = (await list_cursors(db, project, Window(1000, workflow=name))).items
        unread = [cursor for cursor in cursors if cursor.lag]
        holds = f"It holds {held:,} run(s)" + "".join(
            f", and has yet to read {each.lag:,} block(s) of {each.network}" for each in unread
        )
        causes = {
            "paused": (state.paused_by_operator, "is paused by an operator", ("workflow", "resume")),
            "halt": (state.paused_by_halt, "is halted", ("workflow", "resume")),
            "open_circuit": (
                state.circuit_state != CircuitState.CLOSED,
                f"has its breaker {state.circuit_state}",
                ("circuit", "reset"),
            ),
        }
        for kind, (applies, words, command) in causes.items():
            if applies:
                own = (
                    (IncidentKind.CIRCUIT,)
                    if kind == "open_circuit"
                    else (IncidentKind.HALT, IncidentKind.REORG)
                )
                why = [
                    each
                    for each in status.incidents
                    if each.workflow == name and each.kind in own and kind != "paused"
                ]
                groups.append(
                    ProblemGroup(
                        kind=kind,
                        severity="warning" if kind == "paused" else "error",
                        subject=name,
                        workflow=name,
                        message=f"{why[0].message if why else f'{name} {words}'}".rstrip(".") + f". {holds}.",
                        count=held,
                        since=why[0].opened_at if why else await audit.last_time(db, "workflow.pause", name),
                        unread=unread,
                        hint=repair(*command, name),
                    )
                )
    return groups


async def _of_runs(db: Connection) -> list[ProblemGroup]:
    found = await lineage_listings.groups(
        db, [RunStatus.DEAD_LETTER, RunStatus.ROLLBACK_FAILED], have_failed=True
    )
    found += await lineage_listings.groups(db, _WAITS, have_failed=False)
    marks = await lineage_listings.marks(db, [group.first_seq for group in found])
    groups = []
    for group in found:
        name = group.workflow_name
        oldest = marks[group.first_seq]
        is_waiting = group.status in _WAITS
        hint = None
        if group.status == RunStatus.DEAD_LETTER and group.error_kind:
            hint = repair("runs", "retry", "--workflow", name, "--error-kind", group.error_kind)
        cause = oldest.error["message"] if oldest.error else "no reason is recorded"
        groups.append(
            ProblemGroup(
                kind=group.status,
                severity="waiting" if is_waiting else "error",
                subject=name,
                workflow=name,
                error_kind=group.error_kind,
                message=f"waiting for {_WAITS[group.status]}" if is_waiting else cause,
                count=group.count,
                since=oldest.since,
                oldest_run_id=oldest.id,
                hint=hint,
            )
        )
    return groups


async def _of_rollbacks(db: Connection) -> list[ProblemGroup]:
    requests = await approvals.pending_for_rollbacks(db)
    oldest = {request.workflow_name: request for request in reversed(requests)}
    return [
        ProblemGroup(
            kind=RunStatus.ROLLING_BACK,
            severity="waiting",
            subject=name,
            workflow=name,
            message="waiting for an approval of its rollback",
            count=sum(request.workflow_name == name for request in requests),
            since=first.created_at,
            oldest_run_id=first.run_id,
        )
        for name, first in oldest.items()
    ]


def _of_flags(flagged: Iterable[LineageAccount]) -> list[ProblemGroup]:
    by_workflow: dict[str, list[LineageAccount]] = {}
    for account in flagged:
        by_workflow.setdefault(account.newest.workflow_name, []).append(account)
    return [
        ProblemGroup(
            kind="flagged",
            severity="error",
            subject=name,
            workflow=name,
            message="; ".join(own[0].flags),
            count=len(own),
            since=own[0].lost_its_cause_at or own[0].newest.created_at,
            oldest_run_id=own[0].newest.id,
        )
        for name, own in by_workflow.items()
    ]


async def _of_sends(db: Connection) -> list[ProblemGroup]:
    groups = []
    for held in await held_work.held_sends(db):
        is_proposed = held.carriage == Carriage.PROPOSAL and held.status == SendStatus.PENDING
        groups.append(
            ProblemGroup(
                kind="proposals" if is_proposed else "held_sends",
                severity="waiting" if is_proposed else "warning",
                subject=held.signer,
                message=f"signer {held.signer} on {held.network}: {held.waiting_for}",
                count=held.count,
                since=held.created_at,
                oldest_run_id=held.run_id,
                hint="rflowctl sends ls --pending",
            )
        )
    return groups
