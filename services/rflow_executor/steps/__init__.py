"""How each kind of action is carried out. Its module here has the name of its module in `rflow_project.actions`."""

from typing import Any

from rflow_executor.runner.handler import Handler
from rflow_project.actions import ACTIONS
from rflow_project.models.kinds import service_part

HANDLERS: dict[str, Handler[Any]] = {
    kind: service_part(__name__, model, "HANDLER", Handler) for kind, model in ACTIONS.items()
}
