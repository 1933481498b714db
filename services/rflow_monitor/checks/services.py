"""Dead services, and logs that they could not decode."""

from collections.abc import AsyncIterator

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, Trouble
from rflow_journal import presence, runs
from rflow_monitor.checks.context import Survey


async def dead_services(survey: Survey) -> AsyncIterator[Trouble]:
    if survey.project.config.monitoring:
        alive = {"monitor", *(heartbeat.service for heartbeat in await presence.alive(survey.db))}
        for name in presence.SERVICES:
            if name not in alive:
                yield Trouble(IncidentKind.SERVICE, name, alerts.service_is_down(name), severity="critical")


async def undecodable_logs(survey: Survey) -> AsyncIterator[Trouble]:
    for name, count in (await runs.count_undecodable(survey.db)).items():
        message = f"{count} log(s) of {name} do not fit their ABI, and are dead letters. See `rflowctl doctor --deep`."
        yield Trouble(IncidentKind.UNDECODABLE, name, message, name, "warning")
