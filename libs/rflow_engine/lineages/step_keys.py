"""The keys under which a run and its replays record each step, item and compensation.

They are stored, and idempotency keys are derived from them, so their forms must never change.
"""

from uuid import UUID

from uuid_utils.compat import uuid5

from rflow_project.models.steps import Task
from rflow_project.models.workflows import Workflow

FOR_EACH = "for_each"  # the action under which a for_each's list and its results are recorded


def external_id(lineage_id: UUID, step_key: str) -> UUID:
    """What makes a step's send count once. Every run of the lineage shares it."""
    return uuid5(lineage_id, step_key)


def resend_id(first: UUID, mined_before: int) -> UUID:
    """The external id of a send whose step has had this many mined without effect. Each of those keeps its own."""
    return uuid5(first, f"resend/{mined_before}") if mined_before else first


def step_id_of(step_key: str) -> str:
    """The id of the step that a key belongs to.

    A key is a step's id, or a path below it: pay/item/7, pay/undo, pay/item/7/undo/refund.
    """
    return step_key.partition("/")[0]


def items_key(step_id: str) -> str:
    """The key under which a for_each keeps its frozen list."""
    return f"{step_id}/items"


def item_key(step_id: str, key: str) -> str:
    """The key of one item of a for_each."""
    return f"{step_id}/item/{key}"


def item_name(step_key: str) -> str:
    """The item's own key in its list."""
    return step_key.split("/")[2]


def is_item(step_key: str) -> bool:
    """Whether the key is that of an item of a for_each, or of an item's compensation."""
    return step_key.split("/")[1:2] == ["item"]


def item_of(step_key: str) -> str | None:
    """The name of the item that the key belongs to, if it is an item's or that of an item's compensation."""
    return item_name(step_key) if is_item(step_key) else None


def list_of(step_key: str) -> str | None:
    """The id of the for_each whose item the key is, or None if it is a step's or a compensation's."""
    return step_id_of(step_key) if is_item(step_key) and not is_undo(step_key) else None


def top_up_key(step_key: str, *, is_for_noop: bool) -> str:
    """The key of the gas money for a sweep, or for the no-op that races it. No attempt is recorded under it."""
    return f"{step_key}/+gas" + "/+noop" * is_for_noop


def owner_of(step_key: str) -> str:
    """The key of the step or the item that a send is for, even if it is a top-up."""
    return step_key.partition("/+gas")[0]


def pays_for_noop(step_key: str) -> bool:
    return step_key.endswith("/+gas/+noop")


def top_up_id(lineage_id: UUID, key: str, made_before: int) -> UUID:
    """The external id of a top-up, after this many under its key have taken a nonce."""
    return external_id(lineage_id, f"{key}/{made_before}")


def undo_key(step_key: str, compensation_id: str) -> str:
    """The key of one compensation of a step or an item."""
    return f"{step_key}/undo" if compensation_id == "undo" else f"{step_key}/undo/{compensation_id}"


def is_undo(step_key: str) -> bool:
    """Whether the key is that of a compensation."""
    return step_key.split("/")[3 if is_item(step_key) else 1 :][:1] == ["undo"]


def task_of(workflow: Workflow, step_key: str) -> Task | None:
    """The step or compensation that a key belongs to, if the workflow has it."""
    step = workflow.steps_by_id.get(step_id_of(step_key))
    if step is None or not is_undo(step_key):
        return step
    return next((task for task in step.compensate or () if step_key.endswith(f"/{task.id}")), None)
