"""The logs of a receipt, as the `events` of its step."""

from collections.abc import Iterable
from contextlib import suppress

from rflow_chain.abi.params import Undecodable
from rflow_chain.records import Log
from rflow_journal.documents import DecodedEvent
from rflow_project.models.project import Project


def decoded_events(project: Project, logs: Iterable[Log]) -> list[DecodedEvent]:
    """The logs that any declared ABI decodes."""
    return [event for log in logs if (event := _decoded(project, log))]


def _decoded(project: Project, log: Log) -> DecodedEvent | None:
    candidates = project.events_by_topic.get(log.topics[0], []) if log.topics else []
    # ABIs may name one event's arguments differently, so the emitter's own comes first.
    for _, event in sorted(candidates, key=lambda candidate: not candidate[0].is_at(log.address)):
        if event.fits(log.topics):
            with suppress(Undecodable):
                return {
                    "name": event.name,
                    "address": log.address,
                    "args": event.decode(log.topics, log.data),
                }
    return None
