"""The checks of `doctor --deep`: work that has stopped moving."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta

from rflow_admin.doctor.findings import Finding, repair
from rflow_admin.views.cursors import list_cursors
from rflow_admin.views.parked import scan_lag
from rflow_engine.incidents import overview
from rflow_engine.lineages.account import load_flagged
from rflow_engine.runs.failures import ErrorKind
from rflow_journal import listings, runs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.listings import Window
from rflow_journal.statuses import CircuitState, RunStatus
from rflow_project.models.project import Project
from rflow_values.times import time_text

_MOST = Window(100)
_APPROVAL_PATIENCE = timedelta(hours=24)  # for one with no timeout


async def check_flags(db: Connection) -> AsyncIterator[Finding]:
    """A finding for each run that has done what the chain no longer justifies."""
    for account in await load_flagged(db):
        run = account.newest
        advice = "Settle with whoever it concerns, or roll it back. The hint closes it for good."
        yield Finding(
            kind="flagged_run",
            subject=str(run.id),
            workflow=run.workflow_name,
            message=f"run {run.id} of {run.workflow_name} is flagged: {'; '.join(account.flags)}. {advice}",
            hint=repair("runs", "close", run.id, "--reason", "settled by hand"),
        )


async def check_stuck_work(db: Connection, project: Project) -> AsyncIterator[Finding]:
    moment = await now(db)
    for check in (_cursors, _waits, _pauses, _approvals, _nonces, _dead_letters):
        async for finding in check(db, project, moment):
            yield finding


async def check_stalls(db: Connection, project: Project) -> AsyncIterator[Finding]:
    """Those of the findings that are not about a pause or a failure."""
    moment = await now(db)
    for check in (_cursors, _waits, _approvals, _nonces):
        async for finding in check(db, project, moment):
            yield finding


async def _cursors(db: Connection, project: Project, moment: datetime) -> AsyncIterator[Finding]:
    paused = {state.name for state in await workflows.list_all(db) if workflows.paused_by(state)}
    for cursor in (await list_cursors(db, project, Window(10_000))).items:
        is_still = cursor.moved_at < moment - project.stall_after
        if cursor.lag and cursor.block is not None and is_still and cursor.workflow not in paused:
            message = (
                f"The hint SKIPS every event in {cursor.lag} block(s), for good, "
                f"so mend the indexer or its RPC if you can. "
                f"The cursor of {cursor.workflow} on {cursor.network} has not moved since {time_text(cursor.moved_at)}."
            )
            hint = repair(
                "cursors", "set", cursor.workflow, cursor.network, "--block", cursor.block + cursor.lag
            )
            yield Finding(
                kind="stale_cursor",
                subject=cursor.workflow,
                workflow=cursor.workflow,
                message=message,
                hint=hint,
            )


async def _waits(db: Connection, project: Project, moment: datetime) -> AsyncIterator[Finding]:
    for wait in (await listings.open_waits(db, _MOST, due_before=moment)).items:
        lag = await scan_lag(db, wait)
        message = f"step {wait.step_key} of run {wait.run_id} waits for {wait.event['name']} past its timeout"
        yield Finding(
            kind="overdue_wait",
            subject=str(wait.run_id),
            workflow=wait.workflow_name,
            message=f"{lag}: {message}" if lag else f"{message}, and no block has been confirmed since",
            hint=repair("waits", "cancel", wait.run_id, "--reason", "past its timeout"),
        )


async def _pauses(db: Connection, project: Project, moment: datetime) -> AsyncIterator[Finding]:
    for state in await workflows.list_all(db):
        name = state.name
        if state.circuit_state != CircuitState.CLOSED:
            message = f"the breaker of {name} is {state.circuit_state}"
            yield Finding(
                kind="open_circuit",
                subject=name,
                workflow=name,
                message=message,
                hint=repair("circuit", "reset", name),
            )
        if state.paused_by_halt:
            message = f"{name} is halted. `rflowctl status` says why."
            yield Finding(
                kind="halt",
                subject=name,
                workflow=name,
                message=message,
                hint=repair("workflow", "resume", name),
            )


async def _approvals(db: Connection, project: Project, moment: datetime) -> AsyncIterator[Finding]:
    for request in (await listings.approvals(db, Window(1000))).items:
        if (request.expires_at or request.created_at + _APPROVAL_PATIENCE) < moment:
            effect = (
                "The hint will BROADCAST it" if request.on_timeout == "proceed" else "The hint fails its step"
            )
            yield Finding(
                kind="stale_approval",
                subject=str(request.id),
                workflow=request.workflow_name,
                message=(
                    f"{effect}: a send of run {request.run_id} has waited for "
                    f"approval since {time_text(request.created_at)}"
                ),
                hint=repair("approvals", "expire", request.id),
            )


async def _dead_letters(db: Connection, project: Project, moment: datetime) -> AsyncIterator[Finding]:
    for group in await runs.count_in_status(db, RunStatus.DEAD_LETTER):
        name = group.workflow_name
        effect = "retries all its dead letters, of any kind"
        hint = repair("runs", "retry", "--workflow", name, "--status", "dead_letter")
        if group.error_kind == ErrorKind.UNDECODABLE or name not in project.workflows:
            hint = repair("runs", "dismiss", group.example, "--reason", "it cannot be run")
            effect = "dismisses that one"
        message = (
            f"{name} has {group.count} dead letter(s) of kind {group.error_kind}, such as {group.example}. "
            f"Mend the cause first. The hint {effect}."
        )
        yield Finding(kind="dead_letters", subject=name, workflow=name, message=message, hint=hint)
    for group in await runs.count_in_status(db, RunStatus.ROLLBACK_FAILED):
        name = group.workflow_name
        message = (
            f"{name} has {group.count} failed rollback(s), such as {group.example}. Mend the cause first."
        )
        hint = repair("runs", "rollback", group.example, "--reason", "system_error")
        yield Finding(kind="failed_rollback", subject=name, workflow=name, message=message, hint=hint)


async def _nonces(db: Connection, project: Project, moment: datetime) -> AsyncIterator[Finding]:
    for send in await overview.stuck_sends(db, project):
        if not send.cancel and send.waiting_for != overview.NO_RECEIPT:  # a no-op cannot race what is mined
            message = (
                f"The hint freezes the signer and CANCELS all that it has in flight, so first try raising gas.max_fee "
                f"or topping it up: {overview.why_stuck(send)}"
            )
            hint = repair("signers", "freeze", send.signer, "--cancel-pending", "--reason", "a stuck nonce")
            yield Finding(kind="stuck_nonce", subject=send.signer, message=message, hint=hint)
