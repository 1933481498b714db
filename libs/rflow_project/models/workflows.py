"""A workflow: a trigger, its steps and its options."""

from typing import Literal

from rflow_project.models.actions import SendTransaction
from rflow_project.models.base import Model, Some, Text
from rflow_project.models.steps import Step
from rflow_project.models.triggers import Trigger


class Workflow(Model):
    description: Text | None = None
    trigger: Trigger
    steps: Some[Step]
    on_definition_change: Literal["dead_letter", "finish"] = "dead_letter"
    """What an unfinished run does when its steps are edited."""

    @property
    def sends(self) -> list[SendTransaction]:
        return [step.send_transaction for step in self.steps if step.send_transaction]
