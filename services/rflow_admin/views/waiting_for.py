"""Why an unfinished run or send is not moving, in words."""

from collections.abc import Sequence

from rflow_journal import approvals, chain_delays, sends, waits, workflows
from rflow_journal.accounts import Frozen
from rflow_journal.base import Connection
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.statuses import UNFINISHED, ApprovalStatus, RunStatus, SendStatus
from rflow_values.times import time_text


def send_waits_for(send: Send, carrier: Send | None, frozen: Frozen) -> str | None:
    """What holds the send, if anything."""
    if send.status == SendStatus.QUEUED and (send.sender in frozen or send.payer in frozen):
        if send.payer and send.payer not in frozen:
            return f"the key that acts for {send.signer}, {send.sender}, is frozen"
        member = send.pool and send.pool["members"][send.sender]
        return f"signer {f'{member} of the pool ' if member else ''}{send.signer} is frozen"
    if send.status == SendStatus.QUEUED and send.sweep:
        return send.waiting_for or "its confirmations, its gas money, or its address's other sweeps"
    if send.status == SendStatus.QUEUED and send.batch:
        return send.waiting_for or "its batch to fill"
    if send.status not in (SendStatus.QUEUED, SendStatus.PENDING) and sends.is_in_doubt(send):
        return f"block {send.block_number} is not final yet, so a reorg could still give this send effect"
    return (carrier or send).waiting_for


async def run_waits_for(db: Connection, run: Run, notes: Sequence[tuple[str, str]]) -> str | None:
    """What holds the run, if anything. `notes` has each step of its lineage whose send waits, and for what."""
    if run.status not in UNFINISHED:
        return None
    workflow = await workflows.get(db, run.workflow_name)
    if workflow and run.status != RunStatus.ROLLING_BACK and (cause := workflows.paused_by(workflow)):
        return f"{run.workflow_name} is paused by {cause}"
    if run.blocked:
        return "its turn under `concurrency`"
    if hitch := run.progress and run.progress.get("hitch"):
        return hitch
    for request in (await approvals.of_lineages(db, [run.lineage_id])).get(run.lineage_id, []):
        if request.status == ApprovalStatus.PENDING:
            return f"approval {request.id}"
    for step_key, note in notes:
        return f"the send of step {step_key}: {note}"
    if name := awaited_signal(run):
        return f"the signal {name}"
    if run.status == RunStatus.WAITING_EVENT and (made := (await waits.of_runs(db, [run.id])).get(run.id)):
        return f"the event {made[-1].event['name']}"
    return end_of_delay(run) if run.status == RunStatus.WAITING_DELAY else None


def end_of_delay(run: Run) -> str | None:
    if awaited := chain_delays.awaited_by(run):
        return f"a confirmed block of {awaited[0]} from {time_text(awaited[1])} on"
    return time_text(run.due_at) if run.due_at else None


def awaited_signal(run: Run) -> str | None:
    return (
        run.progress["state"].get("signal")
        if run.progress and run.status == RunStatus.WAITING_EVENT
        else None
    )
