"""What a step can do. Each module here is one kind: its model, its checks and its facts."""

from rflow_project.models.action import Action
from rflow_project.models.kinds import load_kinds

ACTIONS = load_kinds(__name__, __path__, Action)  # type: ignore[type-abstract]
