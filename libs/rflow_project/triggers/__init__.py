"""What starts a run. Each module here is one kind: its model, its checks and its facts."""

from rflow_project.models.kinds import load_kinds
from rflow_project.models.trigger import FAMILIES, Trigger

TRIGGERS = load_kinds(__name__, __path__, Trigger)  # type: ignore[type-abstract]

for _model in TRIGGERS.values():
    if not issubclass(_model, FAMILIES):
        _families = ", ".join(family.__name__ for family in FAMILIES)
        raise TypeError(f"nothing would fire {_model.__name__}. Derive it from one of: {_families}")
