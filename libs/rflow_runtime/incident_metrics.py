"""The open incidents, as admin and monitor show them in /health and /metrics."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from rflow_engine.incidents.alerts import IncidentKind
from rflow_journal import incidents
from rflow_journal.incidents import Incident
from rflow_journal.notify import Topic
from rflow_project.models.project import Project
from rflow_runtime.service import Service


def gauge(name: str, help: str, labels: list[str], samples: Iterable[tuple[Any, ...]]) -> GaugeMetricFamily:
    """A gauge of these samples. Each is its labels and then its value, and one whose value is None is left out."""
    family = GaugeMetricFamily(name, help, labels=labels)
    for *names, value in samples:
        if value is not None:
            family.add_metric(names, value)
    return family


class IncidentMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._open: Sequence[Incident] = ()
        self._project = Project(name="")
        service.metrics.register(self)

    def begin(self) -> None:
        self._service.loops.poll("incidents", self._refresh, every=5, on=[Topic.INCIDENTS, Topic.REVISION])

    async def _refresh(self) -> None:
        self._open = await self._service.database.read(incidents.list_open)
        self._project = self._service.revision.project

    @property
    def reasons(self) -> list[str]:
        return [f"{incident.subject}: {incident.message}" for incident in self._open]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        project = self._project
        subjects = {incident.subject for incident in self._open}
        breached = {
            incident.workflow_name for incident in self._open if incident.kind == IncidentKind.LIVENESS
        }
        watched = [
            (name, name in breached) for name, workflow in project.workflows.items() if workflow.liveness
        ]
        yield gauge(
            "rflow_liveness_breached", "1 while a workflow is past its max_silence", ["workflow"], watched
        )
        stalled = [(name, f"__{IncidentKind.INDEXER}:{name}" in subjects) for name in project.networks]
        yield gauge("rflow_indexer_stalled", "1 while a network's cursors stand still", ["network"], stalled)
        counts = [(kind, sum(incident.kind == kind for incident in self._open)) for kind in IncidentKind]
        yield gauge("rflow_incidents_open", "Open incidents", ["kind"], counts)
