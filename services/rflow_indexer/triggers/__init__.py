"""Turning logs, blocks and times into claims. A trigger that has a cursor has a module of its name here."""

import inspect

from rflow_indexer.triggers.scan import Scan
from rflow_project.models.kinds import service_part
from rflow_project.models.trigger import ChainTrigger
from rflow_project.triggers import TRIGGERS

SCANS: dict[str, type[Scan]] = {
    kind: service_part(__name__, model, "SCAN", type)
    for kind, model in TRIGGERS.items()
    if issubclass(model, ChainTrigger)
}

for _scan in SCANS.values():
    if not issubclass(_scan, Scan) or inspect.isabstract(_scan):
        raise TypeError(f"{_scan.__module__}.SCAN must be a Scan that defines advance")
