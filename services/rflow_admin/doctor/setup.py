"""The checks that `doctor` always makes: schema, services, RPCs, chain ids and balances."""

from collections.abc import AsyncIterator

from rflow_admin.doctor.findings import Finding, repair
from rflow_admin.views.status import SignerStatus, Status
from rflow_engine.incidents import alerts
from rflow_journal import schema
from rflow_journal.base import Connection
from rflow_project.expressions.helpers import format_units
from rflow_project.models.project import Project

_SOME_GAS = 10**16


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
        if signer.address and (signer.low_balance or signer.balance == 0):
            yield _short_of_gas(project, signer, signer.address)


def _short_of_gas(project: Project, signer: SignerStatus, address: str) -> Finding:
    missing = (project.signers[signer.name].min_balance or _SOME_GAS) - (signer.balance or 0)
    lack = (
        f"is {format_units(missing)} native coin below its min_balance"
        if signer.low_balance
        else "has no native coin for gas"
    )
    chain_id = project.networks[signer.network].chain_id
    return Finding(
        kind="low_balance",
        severity="warning",
        subject=signer.name,
        message=f"signer {signer.name} {lack} on {signer.network}",
        hint=f"cast send {address} --value {missing} --chain {chain_id} --interactive",
    )
