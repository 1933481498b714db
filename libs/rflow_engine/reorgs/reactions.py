"""What a lineage does when a reorg touches it. These are pure; the other modules of this folder carry them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import State
from rflow_engine.lineages.resume_plan import decisions_not_to_send
from rflow_engine.runs.failures import ErrorKind
from rflow_journal import sends
from rflow_journal.source_logs import SourceLog
from rflow_journal.statuses import RollbackCause, RunStatus
from rflow_journal.steps import StepAttempt
from rflow_project.models.action import Effect

_UNDONE = (RunStatus.ROLLING_BACK, RunStatus.ROLLED_BACK, RunStatus.ROLLBACK_FAILED)
_PUT_ASIDE = (RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.SUPERSEDED, RunStatus.ORPHANED)
# The longer a log has been away, the less often it is looked for.
_LOOKS_PER_ABSENCE = 20
_LONGEST_BETWEEN_LOOKS = timedelta(minutes=10)


class Reaction(Enum):
    NOTHING = auto()
    HALT = auto()  # the workflow, with the run flagged for an operator
    ORPHAN = auto()
    START_OVER = auto()
    REDO_FROM_STEP = auto()  # the step whose fact has changed, so that those after it see the new value
    ROLL_BACK = auto()
    REDO_LOST_SENDS = auto()
    DEAD_LETTER = auto()


@dataclass(frozen=True)
class Absence:
    """What is known of a lineage whose log is still away."""

    is_past_grace: bool
    rolls_back: bool  # its workflow has `on_reorg: rollback`


def is_left_alone(account: LineageAccount) -> bool:
    """Whether somebody has ended the lineage on purpose, so that no reorg may bring it back."""
    run = account.newest
    is_ended = run.status in (*_UNDONE, *_PUT_ASIDE) or run.error_kind == ErrorKind.OPERATOR
    return is_ended or run.pruned or account.closure is not None


def was_rolled_back_for_reorg(account: LineageAccount) -> bool:
    is_automatic = any(rollback.cause == RollbackCause.REORG for rollback in account.history.rollbacks)
    return is_automatic or account.rolls_back_for_reorg


def on_departure(account: LineageAccount, left: Sequence[SourceLog]) -> Reaction:
    """The reaction to these logs of the lineage leaving the chain, or changing.

    An orphan that has made a call because of them halts its workflow as well, since its account then has a flag.
    """
    if not account.took_nonce:
        return Reaction.NOTHING if is_left_alone(account) else Reaction.ORPHAN
    if any(log.step_key is None or account.relied_on(log) for log in left):
        return Reaction.HALT
    return Reaction.NOTHING if is_left_alone(account) else Reaction.REDO_FROM_STEP


def counts_as_back(account: LineageAccount, log: SourceLog, *, is_unchanged: bool) -> bool:
    """Whether a log that is on the chain again ends its absence.

    Only an orphan that has done nothing because of it can take other values.
    """
    return is_unchanged or (account.newest.status == RunStatus.ORPHANED and not account.relied_on(log))


def on_absence(account: LineageAccount, absence: Absence) -> Reaction:
    """The reaction to a log that was looked for and is still away."""
    is_orphan = account.newest.status == RunStatus.ORPHANED
    has_acted = any(map(account.relied_on, account.gone_logs))
    if absence.rolls_back and (has_acted or (account.took_nonce and not is_orphan)):
        return Reaction.ROLL_BACK if absence.is_past_grace and _may_roll_back(account) else Reaction.NOTHING
    if is_orphan:
        # If its trigger stands, what it waited for may have been sent again under another hash.
        is_free = absence.is_past_grace and not has_acted and not has_trigger(account.gone_logs)
        return Reaction.START_OVER if is_free else Reaction.NOTHING
    return Reaction.NOTHING if account.live_sends or is_left_alone(account) else Reaction.ORPHAN


def on_return(account: LineageAccount, log: SourceLog) -> Reaction:
    """The reaction to a log that counts as back."""
    still_gone = [other for other in account.gone_logs if other.identity != log.identity]
    if was_rolled_back_for_reorg(account):
        return Reaction.HALT
    if account.newest.status == RunStatus.ORPHANED:
        is_free = not any(other.step_key is None or account.relied_on(other) for other in still_gone)
        return Reaction.START_OVER if is_free and not account.stopping_flags else Reaction.NOTHING
    return Reaction.NOTHING if still_gone else Reaction.REDO_LOST_SENDS


def has_trigger(logs: Sequence[SourceLog]) -> bool:
    """Whether the lineage's trigger is among these logs."""
    return any(log.step_key is None for log in logs)


def time_to_next_look(away_for: timedelta) -> timedelta:
    return min(away_for / _LOOKS_PER_ABSENCE, _LONGEST_BETWEEN_LOOKS)


def on_lost_sends(account: LineageAccount, *, is_declared: bool) -> Reaction:
    """The reaction to the account's `lost_sends`. Only those that rflow raced or a batch lost go again unasked."""
    lost = account.lost_sends
    if not lost:
        return Reaction.NOTHING
    if is_left_alone(account) or account.rollbacks or not is_declared:
        return Reaction.HALT
    was_raced = all(
        entry.state is State.VOID and entry.send and sends.is_made_anew(entry.send) for entry in lost
    )
    return Reaction.START_OVER if was_raced and not account.newest.error else Reaction.DEAD_LETTER


def on_changed_step(account: LineageAccount, *, matters_from: str | None) -> Reaction:
    """The reaction to a step's result being another than the lineage went on from.

    `matters_from` is the last step that is not affected, such as the one before the first that reads the output.
    """
    run = account.newest
    if account.closure:
        return Reaction.NOTHING
    if account.acted_after(matters_from):
        return Reaction.HALT
    if run.status == RunStatus.ROLLING_BACK:
        # One that an executor holds may be in the middle of a call.
        has_calls = any(
            task.action.effect is Effect.REQUEST
            for step in account.workflow.steps
            for task in step.compensate or ()
        )
        is_own = account.rollbacks[-1].cause == RollbackCause.FAILURE
        return Reaction.REDO_FROM_STEP if is_own and not (run.lease_owner and has_calls) else Reaction.HALT
    return Reaction.NOTHING if is_left_alone(account) else Reaction.REDO_FROM_STEP


def record_before(account: LineageAccount, step_id: str) -> list[StepAttempt]:
    """What stays on the record when a step is done again.

    That is the steps before it, whatever has acted, and the decisions not to send that do not depend on it.
    """
    ids = [step.id for step in account.workflow.steps]
    stay = set(ids[: ids.index(step_id)] if step_id in ids else ids)
    stay |= {entry.step_id for entry in account.entries.values() if entry.has_acted} - {step_id}
    readers = account.workflow.steps_that_read(step_id) | {step_id}
    binding = {key for key in decisions_not_to_send(account) if step_keys.step_id_of(key) not in readers}
    return [
        done
        for done in account.standing_record
        if not step_keys.is_undo(done.step_key)
        and (
            step_keys.step_id_of(done.step_key) in stay
            or done.step_key in binding
            or _is_list_of(done, step_id, account)
        )
    ]


def _is_list_of(done: StepAttempt, step_id: str, account: LineageAccount) -> bool:
    """Whether it is the frozen list of the step, or an item that has no receipt to be taken from."""
    is_below = done.step_key.startswith(f"{step_id}/")
    return is_below and (
        account.entry(done.step_key).state is not State.TOOK_EFFECT
        or done.step_key == step_keys.items_key(step_id)
    )


def _may_roll_back(account: LineageAccount) -> bool:
    is_decided = not account.in_state(State.IN_FLIGHT, State.NO_EFFECT)
    is_open = account.newest.status not in (*_UNDONE, RunStatus.SUPERSEDED) and not account.closure
    return is_decided and is_open and not was_rolled_back_for_reorg(account)
