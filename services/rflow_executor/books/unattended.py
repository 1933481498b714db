"""`config.monitoring.reconcile`: each network's blocks are reconciled in turn, and a difference opens an incident."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_executor.books.periods import Stretch
from rflow_executor.books.progress import JobContext
from rflow_journal import incidents, jobs
from rflow_journal.base import Connection, now
from rflow_journal.job_documents import Period
from rflow_journal.jobs import Job
from rflow_journal.statuses import JobKind, JobStatus
from rflow_project.models.project import Project

_ACTOR = "monitoring"


@dataclass(frozen=True)
class Closing:
    nonces: Mapping[str, int] = field(default_factory=dict)
    balances: Mapping[tuple[str, str], int | None] = field(default_factory=dict)


async def start_due(db: Connection, project: Project) -> None:
    """Each goes on from where the last that was done has ended, so no block is left out."""
    every = project.reconcile_every
    for name, network in project.networks.items() if every else ():
        subject = str(network.chain_id)
        newest = await jobs.newest(db, JobKind.RECONCILE, subject)
        moment = await now(db)
        if every is None or (
            newest and (newest.status == JobStatus.RUNNING or newest.created_at > moment - every)
        ):
            continue
        period = Period(
            from_block=None,
            to_block=None,
            since=int(moment.timestamp()),
            before=None,
            network=name,
            signer=None,
        )
        if done := await jobs.newest(db, JobKind.RECONCILE, subject, JobStatus.DONE):
            (read,) = done.result["ranges"]
            period["from_block"] = max(read["to_block"] + 1, read["from_block"])
        elif newest:
            period["since"] = newest.request["since"]
        await jobs.add(db, JobKind.RECONCILE, _ACTOR, period, subject)


async def closing_of_last(context: JobContext, stretch: Stretch) -> Closing:
    """What the last unattended reconciliation saw, if that was at the block before this stretch."""
    done = await context.database.transact(
        jobs.newest, JobKind.RECONCILE, str(stretch.chain_id), JobStatus.DONE
    )
    if done is None:
        return Closing()
    (read,) = done.result["ranges"]
    if (
        read["to_block"] != stretch.first - 1
        or (await stretch.node.header(read["to_block"])).hash != read["block_hash"]
    ):
        return Closing()
    return Closing(
        read["nonces"],
        {(each["account"], each["token"]): each["closing"] for each in done.result["holdings"]},
    )


async def follow_up(db: Connection, project: Project, job: Job, report: Mapping[str, Any]) -> None:
    """A difference never passes by itself. So its incident lasts until an operator has reconciled those blocks."""
    if job.subject and report["differences"]:
        (read,) = report["ranges"]
        first = report["differences"][0]
        blocks = (
            f"--network {read['network']} --from-block {read['from_block']} --to-block {read['to_block']}"
        )
        message = (
            f"the chain and the ledger differ in {report['counts']['differences']} way(s). For {first['signer']}, "
            f"{first['message']}. See `rflowctl ledger reconcile {blocks}`"
        )
        about = f"{read['network']}:{read['from_block']}"
        mark = f"{read['chain_id']}:{read['from_block']}:{read['to_block']}"
        await alerts.open_incident(
            db, project, NewIncident(IncidentKind.LEDGER, about, message, severity="critical", mark=mark)
        )
    elif job.request.get("acknowledges") and job.request["signer"] is None:
        found = [each for each in await incidents.list_open(db) if each.kind == IncidentKind.LEDGER]
        await alerts.resolve(db, [each for each in found if _covers(report, each.mark or "")])


def _covers(report: Mapping[str, Any], mark: str) -> bool:
    chain_id, first, last = map(int, mark.split(":"))
    return any(
        read["chain_id"] == chain_id and read["from_block"] <= first and last <= read["to_block"]
        for read in report["ranges"]
    )
