"""The checks that `doctor` always makes: schema, services, RPCs, chain ids, notices and balances."""

import shlex
from collections.abc import AsyncIterator
from datetime import timedelta

from rflow_admin.doctor.books import check_books
from rflow_admin.doctor.deposits import check_deposits
from rflow_admin.doctor.findings import Finding, repair
from rflow_admin.views.status import SignerStatus, Status
from rflow_chain.errors import throttling_message
from rflow_engine.incidents import alerts, overview
from rflow_engine.incidents.alerts import IncidentKind
from rflow_engine.restoring import is_for_restore
from rflow_journal import accounts, callbacks, incidents, schema
from rflow_journal.base import Connection
from rflow_journal.callbacks import Callback
from rflow_journal.incidents import Notice
from rflow_project.expressions.helpers import format_units
from rflow_project.models.project import Project

_SOME_GAS = 10**16
_LOST_NOTICES_SHOWN_FOR = timedelta(days=7)
_CALLBACK_IS_LATE_AFTER = timedelta(minutes=5)


async def check_setup(db: Connection, project: Project, status: Status) -> AsyncIterator[Finding]:
    if not await schema.is_current(db):
        yield Finding(
            kind="schema", subject="database", message="the schema is out of date", hint="rflow migrate"
        )
    outages = {network.error: network.name for network in status.networks if network.error}
    limits = {
        throttling_message(each.name, label): each.name
        for each in status.networks
        for label in each.throttled_by
    }
    for said, name in limits.items():
        message = (
            f"{said} rflow paces itself to that. If work falls behind, get a higher limit or add an endpoint."
        )
        yield Finding(kind="throttled", severity="warning", subject=name, message=message, hint=_check(name))
    for error, name in outages.items():
        if not any(said in error for said in limits):
            message = f"{error} Correct its rpc or chain_id, then apply the file."
            yield Finding(kind="rpc", subject=name, message=message, hint="rflow apply")
    for incident in status.incidents:
        if incident.kind == IncidentKind.HISTORY:
            name = incident.subject.partition(":")[2]
            yield Finding(kind="missing_history", subject=name, message=incident.message, hint=_check(name))
    for finding in (
        *await _lost_notices(db, project),
        *await _undelivered_callbacks(db),
        *await check_deposits(db, project),
        *await check_books(db, project),
    ):
        yield finding
    for service in status.services:
        for reason in service.reasons if service.replicas else [alerts.service_is_down(service.name)]:
            if reason not in outages and not any(said in reason for said in limits):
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
    for finding in await _frozen_signers(db, project, status):
        yield finding
    for name, network_name, why in await overview.setup_problems(db, project):
        message = f"signer {name} on {network_name}: {why}"
        yield Finding(kind="signer_setup", subject=name, message=message, hint="rflowctl sends ls --pending")
    for signer in status.signers:
        pays_gas = signer.name in project.keys and project.networks_used[signer.name] != {None}
        if signer.address and (signer.low_balance or (signer.balance == 0 and pays_gas)):
            yield _short_of_gas(project, signer, signer.address)


def _check(network: str) -> str:
    return shlex.join(["rflow", "networks", "check", network])


async def _frozen_signers(db: Connection, project: Project, status: Status) -> list[Finding]:
    """A finding for each frozen signer. After a restore the hint is a recovery, since unfreezing can pay twice."""
    # Once a key meets an unknown nonce, `status` shows that reason in place of the restore.
    reasons = await accounts.freezes(db)
    findings = []
    for name, why in {signer.name: signer.frozen for signer in status.signers if signer.frozen}.items():
        if any(is_for_restore(reasons.get(each)) for each in project.signers[name].pool or [name]):
            advice = "After a restore, waiting payments may have been made. The hint plans a recovery: see the runbook."
            hint = shlex.join(["rflowctl", "signers", "recover", name])
        else:
            advice = "After a restore from a backup, the hint can PAY TWICE: see the runbook."
            hint = repair("signers", "unfreeze", name)
        message = f"{alerts.signer_is_frozen(name, why)}. {advice}"
        findings.append(Finding(kind="frozen_signer", subject=name, message=message, hint=hint))
    return findings


async def _lost_notices(db: Connection, project: Project) -> list[Finding]:
    """A finding for each channel that has notices which were given up."""
    lost: dict[str, list[Notice]] = {}
    for notice in await incidents.given_up(db, _LOST_NOTICES_SHOWN_FOR):
        if notice.channel in project.notifications.channels and notice.alert.kind != "test":
            lost.setdefault(notice.channel, []).append(notice)
    findings = []
    for channel, notices in lost.items():
        last = notices[-1]
        why = last.outcome.get("error") if last.outcome else None
        message = (
            f"{len(notices)} notice(s) to {channel} were given up: {why}. The last was {last.alert.text}"
        )
        hint = shlex.join(["rflowctl", "channels", "test", channel])
        findings.append(Finding(kind="lost_notice", subject=channel, message=message, hint=hint))
    return findings


async def _undelivered_callbacks(db: Connection) -> list[Finding]:
    """A finding for each workflow whose backend has not been told of some result."""
    by_workflow: dict[str, list[Callback]] = {}
    for callback in await callbacks.undelivered(db, _LOST_NOTICES_SHOWN_FOR, _CALLBACK_IS_LATE_AFTER):
        by_workflow.setdefault(callback.workflow_name, []).append(callback)
    return [
        Finding(
            kind="undelivered_callback",
            subject=name,
            workflow=name,
            message=(
                f"{len(own)} callback(s) of {name} are late or lost: {own[0].error or 'no monitor has tried'}. "
                f"The oldest is for the key {own[0].result['key']}. The backend can read each result from the API."
            ),
            hint=shlex.join(["rflowctl", "runs", "result", own[0].result["run_id"]]),
        )
        for name, own in by_workflow.items()
    ]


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
