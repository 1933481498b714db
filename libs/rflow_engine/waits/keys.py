"""The keys by which a log finds its waits. They are stored, so their forms must never change."""

from collections.abc import Iterable
from typing import Any

from rflow_engine.triggers.sources import LogSource
from rflow_values import exact_json


def wait_shape(source: LogSource, fields: Iterable[str]) -> str:
    """A key that all waits share which decode the same logs the same way, and match on the same arguments."""
    events = (source.event, *source.event.other_layouts)
    layout = [(param.name, param.canonical, param.indexed) for event in events for param in event.inputs]
    factory = source.factory and source.factory.key
    return exact_json.digest([source.network, source.fingerprints, factory, layout, sorted(fields)])


def match_digest(arguments: dict[str, Any], fields: Iterable[str]) -> str:
    """A key for the values of these arguments."""
    return exact_json.digest({name: arguments.get(name) for name in fields})
