"""What a lineage does when a reorg touches it. These are pure; `changed_logs` and `remined_sends` carry them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto

from rflow_engine.lineages.history import History
from rflow_engine.runs.failures import ErrorKind
from rflow_journal import sends
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.statuses import CancelReason, Outcome, RollbackCause, RunStatus

_UNDONE = (RunStatus.ROLLING_BACK, RunStatus.ROLLED_BACK, RunStatus.ROLLBACK_FAILED)
_PUT_ASIDE = (RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.SUPERSEDED, RunStatus.ORPHANED)
# The longer a log has been away, the less often it is looked for.
_LOOKS_PER_ABSENCE = 20
_LONGEST_BETWEEN_LOOKS = timedelta(minutes=10)


class Reaction(Enum):
    NOTHING = auto()
    HALT = auto()  # the workflow, for an operator to look at
    ORPHAN = auto()
    START_OVER = auto()
    ROLL_BACK = auto()
    REDO_LOST_SENDS = auto()
    DEAD_LETTER = auto()


@dataclass(frozen=True)
class Absence:
    """What is known of a lineage whose log is still away."""

    is_past_grace: bool
    trigger_is_gone: bool
    rolls_back: bool  # its workflow has `on_reorg: rollback`


def is_left_alone(run: Run) -> bool:
    """Whether somebody has ended the run on purpose, so that no reorg may bring it back."""
    return run.status in (*_UNDONE, *_PUT_ASIDE) or run.error_kind == ErrorKind.OPERATOR or run.pruned


def was_rolled_back_for_reorg(history: History) -> bool:
    return any(rollback.cause == RollbackCause.REORG for rollback in history.rollbacks)


def on_departure(history: History) -> Reaction:
    """The reaction to a log of the lineage leaving the chain, or changing."""
    return Reaction.HALT if history.took_nonce else _orphan_unless_left_alone(history)


def counts_as_back(history: History, *, is_unchanged: bool) -> bool:
    """Whether a log that is on the chain again ends its absence. Only an orphan can take other values."""
    return is_unchanged or history.newest.status == RunStatus.ORPHANED


def on_absence(history: History, absence: Absence) -> Reaction:
    """The reaction to a log that was looked for and is still away."""
    if history.newest.status == RunStatus.ORPHANED:
        # If its trigger stands, what it waited for may have been sent again under another hash.
        return (
            Reaction.START_OVER if absence.is_past_grace and not absence.trigger_is_gone else Reaction.NOTHING
        )
    if absence.rolls_back and history.took_nonce:
        return Reaction.ROLL_BACK if absence.is_past_grace and _may_roll_back(history) else Reaction.NOTHING
    return _orphan_unless_left_alone(history) if all(map(sends.is_void, history.sends)) else Reaction.NOTHING


def on_return(history: History, still_gone: Sequence[SourceLog]) -> Reaction:
    """The reaction to a log that counts as back. `still_gone` are the lineage's other logs that are away."""
    if was_rolled_back_for_reorg(history):
        return Reaction.HALT
    if history.newest.status == RunStatus.ORPHANED and not has_trigger(still_gone):
        return Reaction.START_OVER
    return Reaction.NOTHING if still_gone else Reaction.REDO_LOST_SENDS


def has_trigger(logs: Sequence[SourceLog]) -> bool:
    """Whether the lineage's trigger is among these logs."""
    return any(log.step_key is None for log in logs)


def time_to_next_look(away_for: timedelta) -> timedelta:
    return min(away_for / _LOOKS_PER_ABSENCE, _LONGEST_BETWEEN_LOOKS)


def lost_sends(history: History) -> list[Send]:
    """The sends whose steps are on record as completed, though a reorg has since made them void."""
    latest = {send.step_key: send for send in history.sends}
    return [
        send
        for done in history.attempts[history.newest.id]
        if done.outcome == Outcome.COMPLETED and (send := latest.get(done.step_key)) and sends.is_void(send)
    ]


def on_lost_sends(history: History, lost: Sequence[Send], *, is_declared: bool) -> Reaction:
    """The reaction to these `lost_sends`. Only those that rflow itself raced are made anew unasked."""
    run = history.newest
    if not lost:
        return Reaction.NOTHING
    if is_left_alone(run) or history.rollbacks or not is_declared:
        return Reaction.HALT
    if all(send.cancel == CancelReason.REORG for send in lost) and not run.error:
        return Reaction.START_OVER
    return Reaction.DEAD_LETTER


def _orphan_unless_left_alone(history: History) -> Reaction:
    return Reaction.NOTHING if is_left_alone(history.newest) else Reaction.ORPHAN


def _may_roll_back(history: History) -> bool:
    is_decided = not any(map(sends.is_in_doubt, history.sends))
    return is_decided and history.newest.status not in _UNDONE and not was_rolled_back_for_reorg(history)
