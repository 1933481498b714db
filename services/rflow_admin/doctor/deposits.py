"""What `doctor` says of address sets, and of deposits that may have gone unheard."""

import shlex

from rflow_admin.doctor.findings import Finding
from rflow_engine.sets import standing
from rflow_engine.triggers.activity import hearing
from rflow_journal import presence
from rflow_journal.base import Connection
from rflow_project.models.project import Project


async def check_deposits(db: Connection, project: Project) -> list[Finding]:
    findings = [
        Finding(
            kind="stopped_set",
            subject=stored.name,
            message=standing.explain(stored),
            hint="rflow executor"
            if stored.problem
            else shlex.join(["rflowctl", "addresses", "ls", stored.name]),
        )
        for stored in await standing.stopped(db, project)
    ]
    views = await presence.networks(db)
    for name, workflow in project.workflows.items():
        sources = hearing.sources_of(project, workflow.chain_triggers)
        for network in {source.trigger.network for source, _ in sources if source.needs_traces}:
            view = views.get(project.networks[network].chain_id)
            if view and view.untraced_from is not None:
                message = (
                    f"no endpoint of {network} had traces for blocks {view.untraced_from} to {view.untraced_to}. "
                    f"So {name} has missed any coin that contracts sent there, as smart wallets and exchanges do. "
                    f"Add an endpoint with traces, and move its cursor back to block {view.untraced_from - 1}."
                )
                hint = shlex.join(["rflow", "networks", "check", network])
                findings.append(
                    Finding(
                        kind="no_traces",
                        severity="warning",
                        subject=network,
                        workflow=name,
                        message=message,
                        hint=hint,
                    )
                )
    return findings
