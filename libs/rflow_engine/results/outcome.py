"""What has become of a lineage: whether it has paid, and whether it still could."""

from enum import StrEnum

from rflow_engine.lineages import resume_plan, step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import State
from rflow_journal.documents import LineageResult
from rflow_journal.runs import MATRIX_MARK, Run
from rflow_journal.statuses import RESULTS, Outcome, RunStatus

_UNDECIDED = (State.IN_FLIGHT, State.NO_EFFECT)


class Paid(StrEnum):
    YES = "yes"
    NO = "no"
    PARTLY = "partly"
    UNKNOWN = "unknown"


def paid(account: LineageAccount) -> Paid:
    """Whether the lineage's payments are on the chain. A compensation does not take one off it."""
    states = {entry.state for entry in account.entries.values() if entry.send and not entry.is_undo}
    if states & {State.UNKNOWN, *_UNDECIDED}:
        return Paid.UNKNOWN
    if State.TOOK_EFFECT not in states:
        return Paid.NO
    return Paid.PARTLY if _has_unpaid(account) else Paid.YES


def _has_unpaid(account: LineageAccount) -> bool:
    """Whether a send has failed or was not reached. One that `if` or a cooldown passed over was not owed."""
    if account.newest.was_partly_paid is not None:
        return account.newest.was_partly_paid
    if account.newest.pruned:  # by the first release, which kept no answer
        lost = any(entry.send and not entry.is_undo for entry in account.in_state(State.VOID))
        return lost or account.newest.status != RunStatus.COMPLETED
    sending = {step.id for step in account.workflow.steps if step.is_send}
    outcomes = {
        done.step_key: done.outcome
        for done in account.standing_record
        if done.outcome in RESULTS
        and step_keys.step_id_of(done.step_key) in sending
        and not step_keys.is_undo(done.step_key)
    }
    unreached = (step_id for step_id in sending if step_id not in outcomes)
    return Outcome.CONTINUED in outcomes.values() or any(
        account.entry(step_id).state is not State.TOOK_EFFECT for step_id in unreached
    )


def is_final(account: LineageAccount) -> bool:
    """Whether no repair, returning log or undecided send could pay anything more."""
    run = account.newest
    if run.settled_at is None or any(not entry.is_undo for entry in account.in_state(*_UNDECIDED)):
        return False
    if (
        account.closure
        or run.pruned
        or run.status == RunStatus.SKIPPED
        or resume_plan.is_being_undone(account)
    ):
        return True
    return (
        run.status == RunStatus.COMPLETED
        and not account.lost_sends
        and not resume_plan.plan_replay(account, account.workflow, 0).may_send
    )


def keeps_its_count(account: LineageAccount) -> bool:
    """Whether what it has added to counters stays there. A workflow that never pays counts its completed runs."""
    run = account.newest
    has_done_its_job = run.status == RunStatus.COMPLETED or account.has_completed
    return (
        run.settled_at is None
        or paid(account) is not Paid.NO
        or (has_done_its_job and not any(step.is_send for step in account.workflow.steps))
    )


def key_of(first: Run) -> str:
    """The key of a lineage's trigger, from its first run. A request's is as that gave it."""
    return spelled_key(first.trigger_key, first.given_key)


def spelled_key(trigger_key: str, given_key: str | None) -> str:
    return given_key or trigger_key.partition(MATRIX_MARK)[0].removeprefix("key:")


def result_of(account: LineageAccount) -> LineageResult:
    """Its output is data for the backend, so a short secret that happens to be part of it stays."""
    run = account.newest
    output = run.live_output["value"] if run.live_output else run.output
    return LineageResult(
        workflow=run.workflow_name,
        key=key_of(account.history.runs[0]),
        lineage_id=str(run.lineage_id),
        matrix=run.matrix,
        run_id=str(run.id),
        status=run.status,
        output=output if run.status == RunStatus.COMPLETED else None,
        error=run.error,
        paid=paid(account),
        final=is_final(account),
    )
