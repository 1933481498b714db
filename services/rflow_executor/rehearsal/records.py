"""The records that the journal would hold of a rehearsed run, made in memory."""

from dataclasses import fields, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from rflow_engine.runs.endings import Ending
from rflow_engine.triggers.firings import Firing, trigger_key
from rflow_engine.workflows.definitions import Revision
from rflow_journal.approvals import ApprovalWithCall, NewApproval
from rflow_journal.documents import ErrorRecord, SendOutput
from rflow_journal.rollbacks import Rollback, RollbackRequest
from rflow_journal.runs import Run
from rflow_journal.sends import NewSend, Send
from rflow_journal.statuses import ApprovalStatus, RollbackCause, RunStatus, SendStatus
from rflow_journal.steps import NewAttempt, StepAttempt
from rflow_journal.waits import NewWait, Wait, WaitResult


def running(revision: Revision, name: str, firing: Firing, matrix: dict[str, Any], moment: datetime) -> Run:
    """The run of a firing, as an executor would find it on its first lease."""
    run_id = uuid4()
    return Run(
        id=run_id,
        workflow_name=name,
        trigger_key=trigger_key(firing.identity, matrix),
        trigger_kind=revision.project.workflows[name].trigger.kind,
        trigger=firing.trigger,
        live_trigger=None,
        given_key=None,
        matrix=matrix or None,
        lineage_id=run_id,
        parent_run_id=None,
        replay_metadata=None,
        revision=revision.number,
        defined_as=name,
        status=RunStatus.RUNNING,
        concurrency_key=None,
        blocked=False,
        due_at=None,
        triggered_at=moment,
        moved_to=None,
        key_space=None,
        seq=0,
        error=None,
        error_kind=None,
        life=0,
        pruned=False,
        was_partly_paid=None,
        progress=None,
        epoch=1,
        lease_owner=None,
        woken=False,
        created_at=moment,
        settled_at=None,
        superseded_by=None,
        losses=0,
        output=None,
        live_output=None,
    )


def approved(new: NewApproval, seq: int, moment: datetime) -> ApprovalWithCall:
    """The request once it has its yes."""
    return ApprovalWithCall(
        **_fields(new),
        seq=seq,
        status=ApprovalStatus.APPROVED,
        approvers=[],
        badges=None,
        decided_by=None,
        reason=None,
        created_at=moment,
        decided_at=moment,
    )


def decided(
    new: NewSend,
    seq: int,
    moment: datetime,
    output: SendOutput | None = None,
    error: ErrorRecord | None = None,
) -> Send:
    """The send once it is final: confirmed if it has an output, and otherwise refused."""
    return Send(
        **_fields(new),
        seq=seq,
        status=SendStatus.CONFIRMED if output else SendStatus.REFUSED,
        final=True,
        cancel=None,
        was_undone=False,
        waiting_for=None,
        retry_at=None,
        nonce=seq if output else None,
        nonce_block=None,
        nonce_taken_at=None,
        tx_hash=None,
        block_number=output.get("block_number") if output else None,
        block_hash=None,
        output=output,
        error=error,
        created_at=moment,
        decided_at=moment,
        effect=None,
        effect_said_by=None,
        carrier_id=None,
        posted=None,
        booked_in=None,
    )


def concluded(new: NewWait, result: WaitResult, moment: datetime) -> Wait:
    """The wait once it has ended."""
    # On no chain, so that later reads do not ask for the log's block: the sandbox stays where the run began.
    return Wait(
        **_fields(replace(new, chain_id=0)),
        seq=0,
        status=result.status,
        joined=True,
        output=result.output,
        created_at=moment,
        timed_out_block=None,
        timed_out_hash=None,
    )


def finished(new: NewAttempt, moment: datetime) -> StepAttempt:
    return StepAttempt(**_fields(new), finished_at=moment)


def rollback_of(failure: Ending, moment: datetime) -> Rollback:
    """The rollback that `on_failure` begins."""
    return Rollback(
        **_fields(RollbackRequest(RollbackCause.FAILURE, None)),
        id=1,
        run_id=failure.run.id,
        from_status=RunStatus.RUNNING,
        after_attempt=0,
        status=RunStatus.ROLLING_BACK,
        error=None,
        requested_at=moment,
        finished_at=None,
        left_something=None,
    )


def _fields(new: NewApproval | NewAttempt | NewSend | NewWait | RollbackRequest) -> dict[str, Any]:
    return {field.name: getattr(new, field.name) for field in fields(new)}
