"""Frozen signers, low balances, stuck nonces, and sends that cannot take one."""

from collections.abc import AsyncIterator

from rflow_engine.incidents import alerts, overview
from rflow_engine.incidents.alerts import IncidentKind, Trouble
from rflow_journal import sends
from rflow_monitor.checks.context import Survey
from rflow_project.expressions.helpers import format_units


async def wallets(survey: Survey) -> AsyncIterator[Trouble]:
    for signer in await overview.signers(survey.db, survey.project):
        if signer.frozen:
            yield Trouble(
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
            yield Trouble(
                IncidentKind.BALANCE, f"{signer.name}:{signer.network}", message, severity="warning"
            )


async def stuck_sends(survey: Survey) -> AsyncIterator[Trouble]:
    if not survey.project.config.monitoring:
        return
    for send in await overview.stuck_sends(survey.db, survey.project):
        yield Trouble(IncidentKind.NONCE, f"{send.signer}:{send.network}", overview.why_stuck(send))
    for send in await sends.oldest_parked(survey.db):
        message = f"sends of {send.signer} on {send.network} are parked: {send.waiting_for}"
        yield Trouble(IncidentKind.PARKED, f"{send.signer}:{send.network}", message)
