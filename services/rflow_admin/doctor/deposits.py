"""What `doctor` says of address sets, and of deposits that may have gone unheard."""

import shlex

from rflow_admin.doctor.findings import Finding
from rflow_engine.sets import standing
from rflow_engine.triggers.activity import hearing
from rflow_journal import cursors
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
    for cursor in await cursors.list_all(db):
        name = cursor.workflow_name
        network = project.network_name(cursor.chain_id)
        if not (cursor.active and network and cursor.untraced_from is not None):
            continue
        if any(
            each.needs_traces
            for each, _ in hearing.sources_of(project, project.workflows[name].chain_triggers)
        ):
            message = (
                f"no endpoint of {network} had traces for blocks {cursor.untraced_from} to {cursor.untraced_to}. "
                f"So {name} has missed any coin that contracts sent there, as smart wallets and exchanges do. "
                f"Add an endpoint with traces, and move its cursor back to block {cursor.untraced_from - 1}."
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
