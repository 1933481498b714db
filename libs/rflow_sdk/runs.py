"""`client.runs`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack
from uuid import UUID

from rflow_sdk import replies
from rflow_sdk.operations import (
    AnyConnection,
    Call,
    ChangeOptions,
    Group,
    change,
    get,
    get_all,
    listing,
    operation,
)
from rflow_sdk.paths import route
from rflow_sdk.replies import ChangeReply


class Runs(Group[AnyConnection]):
    @listing
    def list(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        tx: str | None = None,
        key: str | None = None,
    ) -> Call[replies.RunSummary]:
        return get_all(replies.RunSummary, "runs", workflow=workflow, status=status, tx=tx, key=key)

    @operation
    def show(
        self, run_id: UUID | str, *, items: int | None = None, items_after: int = 0
    ) -> Call[replies.RunDetail]:
        return get(replies.RunDetail, route("runs", run_id), items=items, items_after=items_after)

    @operation
    def result(self, run_id: UUID | str, *, wait: float = 0) -> Call[replies.RunResult]:
        return get(replies.RunResult, route("runs", run_id, "result"), wait=wait)

    @listing
    def checkpoints(self, run_id: UUID | str) -> Call[replies.Checkpoint]:
        return get(replies.Checkpoint, route("runs", run_id, "checkpoints"))

    @operation
    def checkpoint(self, run_id: UUID | str, checkpoint: str) -> Call[replies.CheckpointDetail]:
        return get(replies.CheckpointDetail, route("runs", run_id, "checkpoints", checkpoint))

    @listing
    def rollback_log(self, run_id: UUID | str) -> Call[replies.RollbackView]:
        return get(replies.RollbackView, route("runs", run_id, "rollback-log"))

    @operation
    def signal(
        self, run_id: UUID | str, name: str, body: Any = None, **options: Unpack[ChangeOptions]
    ) -> Call[ChangeReply]:
        """Ends a wait for this signal, now or when the run reaches it."""
        return change(
            route("runs", run_id, "signals", name),
            options,
            is_repeatable=True,
            body={} if body is None else body,
        )

    @operation
    def retry(
        self,
        run_id: UUID | str,
        *,
        paid: Sequence[str] = (),
        unpaid: Sequence[str] = (),
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """Goes on from the failed step. `paid` and `unpaid` name sends whose outcome is unknown."""
        return change(route("runs", run_id, "retry"), options, paid=paid, unpaid=unpaid)

    @operation
    def replay(
        self,
        run_id: UUID | str,
        *,
        from_checkpoint_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """Makes a new run. What was paid is taken from the record."""
        return change(
            route("runs", run_id, "replay"), options, from_checkpoint_id=from_checkpoint_id, metadata=metadata
        )

    @operation
    def rollback(
        self,
        run_id: UUID | str,
        *,
        allow_partial: bool = False,
        paid: Sequence[str] = (),
        unpaid: Sequence[str] = (),
        metadata: Mapping[str, Any] | None = None,
        wait: float = 0,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """Runs the compensations, and waits that many seconds for them."""
        return change(
            route("runs", run_id, "rollback"),
            options,
            allow_partial=allow_partial,
            paid=paid,
            unpaid=unpaid,
            metadata=metadata,
            wait=wait,
        )

    @operation
    def cancel(self, run_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Ends an unfinished run. Nothing is undone."""
        return change(route("runs", run_id, "cancel"), options)

    @operation
    def dismiss(self, run_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Marks a dead letter as failed."""
        return change(route("runs", run_id, "dismiss"), options)

    @operation
    def close(self, run_id: UUID | str, **options: Unpack[ChangeOptions]) -> Call[ChangeReply]:
        """Records that it was settled outside rflow, for good. It needs a `reason`."""
        return change(route("runs", run_id, "close"), options)

    @operation
    def retry_many(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        error_kind: str | None = None,
        include_rejected: bool = False,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """By default it takes the dead letters."""
        return change(
            "runs/retry",
            options,
            workflow=workflow,
            status=status,
            error_kind=error_kind,
            include_rejected=include_rejected,
        )

    @operation
    def cancel_many(
        self, *, workflow: str | None = None, status: str | None = None, **options: Unpack[ChangeOptions]
    ) -> Call[ChangeReply]:
        """The plan lists those that it leaves out."""
        return change("runs/cancel", options, workflow=workflow, status=status)

    @operation
    def dismiss_many(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        error_kind: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """The plan lists those that it leaves out."""
        return change("runs/dismiss", options, workflow=workflow, status=status, error_kind=error_kind)

    @operation
    def close_many(
        self,
        *,
        workflow: str | None = None,
        status: str | None = None,
        flagged: bool = False,
        **options: Unpack[ChangeOptions],
    ) -> Call[ChangeReply]:
        """It needs a `reason`."""
        return change("runs/close", options, workflow=workflow, status=status, flagged=flagged)
