"""Dead services, and logs that they could not decode."""

from collections.abc import AsyncIterator

from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_journal import presence, runs
from rflow_monitor.checks.context import CheckContext


async def dead_services(context: CheckContext) -> AsyncIterator[NewIncident]:
    if context.project.config.monitoring:
        alive = {"monitor", *(heartbeat.service for heartbeat in await presence.alive(context.db))}
        for name in presence.SERVICES:
            if name not in alive:
                yield NewIncident(
                    IncidentKind.SERVICE, name, alerts.service_is_down(name), severity="critical"
                )


async def undecodable_logs(context: CheckContext) -> AsyncIterator[NewIncident]:
    for name, count in (await runs.count_undecodable(context.db)).items():
        message = f"{count} log(s) of {name} do not fit their ABI, and are dead letters. See `rflowctl doctor --deep`."
        yield NewIncident(IncidentKind.UNDECODABLE, name, message, name, "warning")
