"""The `result` that each change answers with. These are public: a key may be added, and none may go."""

from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

from rflow_admin.views.workflows import CircuitSettings


class RunResult(TypedDict):
    run_id: UUID
    status: str


class WakeResult(TypedDict):
    run_id: UUID


class LeftOut(TypedDict):
    run_id: UUID
    code: str
    detail: str


class BulkResult(TypedDict):
    count: int
    run_ids: list[UUID]
    left_out: list[LeftOut]


class ReplayResult(TypedDict):
    new_run_id: UUID
    parent_run_id: UUID
    from_checkpoint_id: str | None


class RollbackResult(TypedDict):
    status: str
    checkpoint_restored: bool
    reversed_at: datetime | None


class TriggerResult(TypedDict):
    run_ids: list[UUID]
    duplicate: bool


class SignalResult(TypedDict):
    run_id: UUID
    duplicate: bool


class ValueResult(TypedDict):
    kind: str
    value: Any
    previous: Any


class PauseResult(TypedDict):
    paused_by: str | None


class CircuitResetResult(PauseResult):
    state: str


class CircuitSetResult(TypedDict):
    state: str
    settings: CircuitSettings


class CursorResult(TypedDict):
    block: int
    previous_block: int | None


class UnfreezeResult(TypedDict):
    frozen: bool


class FreezeResult(UnfreezeResult):
    cancelling: int


class RecoverResult(UnfreezeResult):
    adopted: int
    held: int
    without_run: int
    pending: int


class NetworkResult(TypedDict):
    halted: bool


class ChannelResult(TypedDict):
    notice_id: int
    status: str


class CleanResult(TypedDict):
    count: int


class AddResult(TypedDict):
    added: int
    skipped: int
    """How many derived addresses between the known ones are now watched without a key."""


class RemoveResult(TypedDict):
    removed: int


class DeriveResult(TypedDict):
    address: str
    key: str
    path: str
    created: bool
