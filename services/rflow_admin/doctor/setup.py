"""The checks that `doctor` always makes: schema, services, RPCs, chain ids and balances."""

import shlex
from collections.abc import AsyncIterator

from rflow_admin.doctor.findings import Finding, repair
from rflow_admin.views.status import Status
from rflow_engine import alerts
from rflow_journal import schema
from rflow_journal.base import Connection
from rflow_project.expressions.helpers import format_units
from rflow_project.models.project import Project


async def check_setup(db: Connection, project: Project, status: Status) -> AsyncIterator[Finding]:
    if not await schema.is_current(db):
        yield Finding(
            kind="schema", subject="database", message="the schema is out of date", hint="rflow migrate"
        )
    outages = {network.error: network.name for network in status.networks if network.error}
    for error, name in outages.items():
        message = f"{error} Correct its rpc or chain_id, then apply the file."
        yield Finding(kind="rpc", subject=name, message=message, hint="rflow apply")
    for service in status.services:
        for reason in service.reasons if service.replicas else [alerts.service_is_down(service.name)]:
            if reason not in outages:
                yield Finding(
                    kind="service", subject=service.name, message=reason, hint=f"rflow {service.name}"
                )
    for network in status.networks:
        if network.halted:
            message = f"{alerts.network_is_halted(network.name, network.halted)}. Read the plan before you apply it."
            yield Finding(
                kind="halted_network",
                subject=network.name,
                message=message,
                hint=repair("networks", "resume", network.name),
            )
    for name, why in {signer.name: signer.frozen for signer in status.signers if signer.frozen}.items():
        message = (
            f"{alerts.signer_is_frozen(name, why)}. After a restore from a backup, "
            "the hint can PAY TWICE: see the runbook."
        )
        yield Finding(
            kind="frozen_signer", subject=name, message=message, hint=repair("signers", "unfreeze", name)
        )
    for signer in status.signers:
        if signer.low_balance and signer.address:
            missing = (project.signers[signer.name].min_balance or 0) - (signer.balance or 0)
            message = (
                f"signer {signer.name} is {format_units(missing)} native coin "
                f"below its min_balance on {signer.network}"
            )
            chain_id = project.networks[signer.network].chain_id
            top_up = [
                "cast",
                "send",
                signer.address,
                "--value",
                str(missing),
                "--chain",
                str(chain_id),
                "--interactive",
            ]
            yield Finding(
                kind="low_balance",
                severity="warning",
                subject=signer.name,
                message=message,
                hint=shlex.join(top_up),
            )
