"""The incident of a network none of whose endpoints has the logs that a cursor or a wait needs."""

from rflow_chain.errors import MissingHistory
from rflow_engine.incidents import alerts
from rflow_engine.incidents.alerts import IncidentKind, NewIncident
from rflow_indexer.chain.view import ChainView
from rflow_journal import incidents, leases
from rflow_journal.base import Connection


async def report(db: Connection, view: ChainView, missing: MissingHistory | None) -> None:
    """Opens the incident, or resolves it if nothing is missing."""
    await leases.fence(db, view.lease)
    incident = NewIncident(
        IncidentKind.HISTORY, view.name, f"{missing} Until then nothing is skipped.", severity="critical"
    )
    if missing:
        await alerts.open_incident(db, view.revision.project, incident)
    else:
        await alerts.resolve(
            db, [each for each in await incidents.list_open(db) if each.subject == incident.subject]
        )
