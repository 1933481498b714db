"""Frozen signers, low balances, stuck nonces, and sends that cannot take one."""

from collections.abc import AsyncIterator

from rflow_engine.incidents import alerts, overview
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_journal import open_sends
from rflow_monitor.checks.context import CheckContext
from rflow_project.expressions.helpers import format_units


async def wallets(context: CheckContext) -> AsyncIterator[NewIncident]:
    for signer in await overview.signers(context.db, context.project):
        if signer.frozen:
            yield NewIncident(
                IncidentKind.FROZEN,
                signer.name,
                alerts.signer_is_frozen(signer.name, signer.frozen),
                severity="critical",
            )
        if signer.low_balance:
            message = (
                f"signer {signer.name} ({signer.address}) is down to "
                f"{format_units(signer.balance)} native coin on {signer.network}"
            )
            yield NewIncident(
                IncidentKind.BALANCE, f"{signer.name}:{signer.network}", message, severity="warning"
            )


async def stuck_sends(context: CheckContext) -> AsyncIterator[NewIncident]:
    is_monitored = context.project.config.monitoring is not None
    for send in await overview.stuck_sends(context.db, context.project):
        if is_monitored or send.waiting_for == overview.NO_RECEIPT:
            yield NewIncident(IncidentKind.NONCE, f"{send.signer}:{send.network}", overview.why_stuck(send))
    for send in await open_sends.oldest_parked(context.db) if is_monitored else ():
        message = f"sends of {send.signer} on {send.network} are parked: {send.waiting_for}"
        yield NewIncident(IncidentKind.PARKED, f"{send.signer}:{send.network}", message)
    for name, network, why in (
        await overview.setup_problems(context.db, context.project) if is_monitored else ()
    ):
        yield NewIncident(IncidentKind.SIGNER, f"{name}:{network}", f"signer {name} on {network}: {why}")
