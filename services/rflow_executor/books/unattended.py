"""`config.monitoring.reconcile`: each network's blocks are reconciled in turn, and a difference opens an incident."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_engine.ledger import incidents
from rflow_engine.ledger.incidents import Differing
from rflow_executor.books.periods import Stretch
from rflow_executor.books.progress import JobContext
from rflow_journal import jobs
from rflow_journal.base import Connection, now
from rflow_journal.incidents import Incident
from rflow_journal.job_documents import BooksReport, Period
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


async def go_on_from_last(context: JobContext, stretch: Stretch) -> tuple[Stretch, Closing]:
    """What the last unattended reconciliation saw, if that was at the block before this stretch.

    If a reorg has replaced that block, the stretch of an unattended one reaches back as far as a reorg can.
    """
    done = await context.database.transact(
        jobs.newest, JobKind.RECONCILE, str(stretch.chain_id), JobStatus.DONE
    )
    read = done.result["ranges"][0] if done else None
    if (
        done is None
        or read is None
        or read["to_block"] != stretch.first - 1
        or read["to_block"] > stretch.head.number
    ):
        return stretch, Closing()
    if (await stretch.node.header(read["to_block"])).hash == read["block_hash"]:
        balances = {(each["account"], each["token"]): each["closing"] for each in done.result["holdings"]}
        return stretch, Closing(read["nonces"], balances)
    depth = context.project.networks[stretch.network].max_reorg_depth if context.job.subject else 0
    return replace(stretch, first=max(stretch.first - depth, 1)), Closing()


async def _covered(db: Connection, job: Job, report: Mapping[str, Any]) -> list[tuple[Incident, Differing]]:
    """The open incidents that this reconciliation shows to an operator."""
    return [
        (incident, blocks)
        for incident, blocks in await incidents.list_open(db)
        if job.request.get("acknowledges") and job.request["signer"] is None
        if any(
            read["chain_id"] == blocks.chain_id
            and read["from_block"] <= blocks.first
            and blocks.last <= read["to_block"]
            for read in report["ranges"]
        )
    ]


async def add_earlier(db: Connection, job: Job, report: BooksReport) -> None:
    """Adds the differences of those incidents, if the node may no longer be able to show them."""
    seen = {(each["kind"], each["account"], each["token"], each["tx_hash"]) for each in report["differences"]}
    names = {read["chain_id"]: read["network"] for read in report["ranges"]}
    for _, blocks in await _covered(db, job, report) if report["unchecked"] else ():
        earlier = await jobs.get(db, blocks.job_id)
        for each in earlier.result["differences"] if earlier else ():
            if (each["kind"], each["account"], each["token"], each["tx_hash"]) not in seen:
                report["differences"].append(each | {"network": names[blocks.chain_id]})
                report["counts"]["differences"] += 1


async def follow_up(db: Connection, project: Project, job: Job, report: Mapping[str, Any]) -> None:
    """A difference never passes by itself. So its incident lasts until an operator has reconciled those blocks."""
    await alerts.resolve(db, [incident for incident, _ in await _covered(db, job, report)])
    if job.subject and report["differences"]:
        (read,) = report["ranges"]
        first = report["differences"][0]
        blocks = Differing(job.id, read["chain_id"], read["from_block"], read["to_block"])
        message = (
            f"the chain and the ledger differ in {report['counts']['differences']} way(s). "
            f"For {first['signer']}, {first['message']}. See `{blocks.command(project)}`"
        )
        new = NewIncident(
            IncidentKind.LEDGER,
            f"{read['network']}:{blocks.first}",
            message,
            severity="critical",
            mark=blocks.mark,
        )
        await alerts.open_incident(db, project, new)
