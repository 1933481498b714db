"""What `doctor` says of reconciliations, and of what a recovery has left for a person."""

import shlex

from rflow_admin.doctor.findings import Finding
from rflow_engine.ledger import incidents
from rflow_journal import found, jobs
from rflow_journal.base import Connection
from rflow_journal.statuses import JobKind
from rflow_project.models.project import Project


async def check_books(db: Connection, project: Project) -> list[Finding]:
    findings = [
        Finding(
            kind="ledger_differs",
            subject=incident.subject.split(":")[1],
            message=incident.message,
            hint=differing.command(project),
        )
        for incident, differing in await incidents.list_open(db)
    ]
    for name, network in project.networks.items() if project.reconcile_every else ():
        job = await jobs.newest(db, JobKind.RECONCILE, str(network.chain_id))
        unchecked = job.result["unchecked"] if job and job.result else []
        if why := (job and job.error) or (unchecked and unchecked[0]["message"]):
            message = f"the last reconciliation of {name} did not check everything: {why}"
            hint = shlex.join(["rflow", "networks", "check", name])
            findings.append(
                Finding(kind="unreconciled", severity="warning", subject=name, message=message, hint=hint)
            )
    for signer, count in (await found.count_open(db)).items():
        message = (
            f"{count} call(s) that a recovery found for {signer} have no run, so equal payments are held"
        )
        hint = shlex.join(["rflowctl", "signers", "recover", signer])
        findings.append(
            Finding(kind="without_run", severity="warning", subject=signer, message=message, hint=hint)
        )
    return findings
