"""Address sets that hand out no addresses."""

from collections.abc import AsyncIterator

from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_engine.sets import standing
from rflow_monitor.checks.context import CheckContext


async def stopped_sets(context: CheckContext) -> AsyncIterator[NewIncident]:
    for stored in await standing.stopped(context.db, context.project):
        yield NewIncident(
            IncidentKind.ADDRESS_SET, stored.name, standing.explain(stored), severity="critical"
        )
