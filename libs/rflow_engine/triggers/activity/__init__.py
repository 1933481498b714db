"""What the `transfer` and `transaction` triggers hear. The indexer, rehearsals, reorgs and retries share it."""

from rflow_engine.triggers.activity.source import ActivitySource
from rflow_engine.triggers.activity.transactions import TransactionSource
from rflow_engine.triggers.activity.transfers import TransferSource
from rflow_project.models.project import Project
from rflow_project.models.trigger import Trigger
from rflow_project.triggers.transaction import TransactionTrigger
from rflow_project.triggers.transfer import TransferTrigger


def source_of(project: Project, trigger: Trigger) -> ActivitySource | None:
    """The source of a trigger that is bound to its matrix, if it is of these kinds."""
    if isinstance(trigger, TransferTrigger):
        return TransferSource(project, trigger)
    return TransactionSource(project, trigger) if isinstance(trigger, TransactionTrigger) else None
