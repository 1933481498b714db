"""What a rollback has to undo, and what it cannot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.history import History
from rflow_journal.statuses import Outcome, SendStatus
from rflow_journal.steps import StepAttempt
from rflow_project.models.action import Effect
from rflow_project.models.steps import Step
from rflow_project.models.workflows import Workflow

# Where a step is written: a revision, and the workflow's name in that revision.
Origin = tuple[int, str]


@dataclass(frozen=True)
class Undo:
    step: Step
    done: StepAttempt  # its newest completion, whose revision and outputs the compensation uses


@dataclass
class RollbackPlan:
    undos: list[Undo] = field(default_factory=list)  # last first
    irreversible: dict[str, str] = field(default_factory=dict)  # why, by step key
    uncompensated: list[str] = field(default_factory=list)  # calls that have acted, and are left as they are

    @property
    def obstacles(self) -> str:
        """The first few steps that cannot be undone, in words."""
        return "; ".join(f"step {key} {why}" for key, why in list(self.irreversible.items())[:20])


def origins(history: History) -> set[Origin]:
    """Where the lineage's completed steps are written."""
    return {(done.steps_revision, done.defined_as) for done in _completions(_own_steps(history)).values()}


def plan_rollback(history: History, written: Mapping[Origin, Workflow]) -> RollbackPlan:
    """What rolling the lineage back means. `written` has the workflow at each of its `origins`."""
    plan = RollbackPlan()
    attempts = _own_steps(history)
    completed = _completions(attempts)
    confirmed = [send.step_key for send in history.sends if send.status == SendStatus.CONFIRMED]
    paid = set(confirmed)
    reversible = set()
    for key, done in reversed(completed.items()):
        step = written[done.steps_revision, done.defined_as].steps_by_id.get(step_keys.step_id_of(key))
        if step is None or done.action != step.action.kind:  # the bookkeeping of a for_each
            continue
        if step.is_send and key not in paid:  # a reorg has undone it already
            continue
        if step.compensate is not None:
            reversible.add(key)
            plan.undos += [Undo(step, done)] if step.compensate else []
        elif step.action.effect is Effect.REQUEST:
            plan.uncompensated.append(key)
    for key in confirmed:
        if key not in reversible and not step_keys.is_undo(key):
            plan.irreversible[key] = "is a confirmed send with no compensate"
    for attempt in attempts:
        if attempt.error and attempt.error.get("outcome_unknown") and attempt.step_key not in completed:
            plan.irreversible[attempt.step_key] = "is a call whose outcome is unknown"
    return plan


def _own_steps(history: History) -> list[StepAttempt]:
    """The attempts that the lineage's runs really made, compensations aside."""
    return [
        attempt
        for run in history.runs
        for attempt in history.attempts[run.id]
        if not attempt.inherited and not step_keys.is_undo(attempt.step_key)
    ]


def _completions(attempts: Sequence[StepAttempt]) -> dict[str, StepAttempt]:
    """The last completion of each key, in the order of their first."""
    return {attempt.step_key: attempt for attempt in attempts if attempt.outcome == Outcome.COMPLETED}
