"""What a rollback has to undo, and what it cannot. Its plan and the executor that carries it out both use this one."""

import math
from dataclasses import dataclass, field
from typing import Any

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.entries import Entry, State
from rflow_engine.runs.scope import live_output, outputs_of
from rflow_journal.runs import Run
from rflow_journal.statuses import RESULTS, Outcome
from rflow_project.models.action import Effect
from rflow_project.models.steps import Step


@dataclass(frozen=True)
class Undo:
    key: str
    step: Step
    revision: int  # whose vars and contracts made the effect
    output: Any
    earlier_outputs: dict[str, Any]  # of the run that made it
    is_done: bool


@dataclass
class RollbackPlan:
    undos: list[Undo] = field(default_factory=list)  # last first
    irreversible: dict[str, str] = field(default_factory=dict)  # why, by step key
    uncompensated: list[str] = field(default_factory=list)  # calls that have acted, and are left as they are

    @property
    def left(self) -> list[Undo]:
        """The steps that are yet to be compensated."""
        return [undo for undo in self.undos if not undo.is_done]

    @property
    def obstacles(self) -> str:
        """The first few steps that cannot be undone, in words."""
        return "; ".join(f"step {key} {why}" for key, why in list(self.irreversible.items())[:20])


def plan_rollback(account: LineageAccount) -> RollbackPlan:
    """What rolling the lineage back means. Only an effect that stands is compensated."""
    plan = RollbackPlan()
    compensated = {done.step_key for done in account.standing_record if done.outcome in RESULTS}
    outputs: dict[object, dict[str, Any]] = {}
    standing = [entry for entry in account.in_state(State.TOOK_EFFECT) if not entry.is_undo]
    standing.sort(key=lambda entry: math.inf if entry.place is None else entry.place)
    for entry in reversed(standing):
        step = entry.task
        if isinstance(step, Step) and step.compensate is not None and entry.revision is not None:
            if step.compensate:
                is_done = all(
                    step_keys.undo_key(entry.key, task.id) in compensated for task in step.compensate
                )
                earlier = _earlier_outputs(account, entry, outputs)
                plan.undos.append(Undo(entry.key, step, entry.revision, _output(entry), earlier, is_done))
        elif entry.effect is Effect.TRANSACTION:
            plan.irreversible[entry.key] = "is a confirmed send with no compensate"
        elif entry.effect is Effect.REQUEST:
            plan.uncompensated.append(entry.key)
    plan.irreversible = dict(reversed(plan.irreversible.items()))
    for entry in account.in_state(State.UNKNOWN):
        if not entry.is_undo:
            plan.irreversible[entry.key] = f"is a {'send' if entry.send else 'call'} whose outcome is unknown"
    return plan


def has_left_something(account: LineageAccount, run: Run) -> bool:
    """Whether a rollback that has ended could not undo a step, failed to, or skipped all that would undo a payment."""
    if run.pruned:
        return any(
            each.allow_partial if each.left_something is None else each.left_something
            for each in account.rollbacks
        )
    plan = plan_rollback(account)
    outcomes = {
        each.step_key: each.outcome for each in account.attempts_of(run) if step_keys.is_undo(each.step_key)
    }
    is_skipped = (
        all(
            outcomes.get(step_keys.undo_key(undo.key, task.id)) == Outcome.SKIPPED
            for task in undo.step.compensate or ()
        )
        for undo in plan.undos
        if undo.step.action.effect is Effect.TRANSACTION
    )
    return bool(plan.irreversible) or Outcome.CONTINUED in outcomes.values() or any(is_skipped)


def _output(entry: Entry) -> Any:
    recorded = live_output(entry.done) if entry.done else None
    # A send that was mined again says what its newest receipt does.
    return {**(recorded or {}), **entry.send.output} if entry.send and entry.send.output else recorded


def _earlier_outputs(
    account: LineageAccount, entry: Entry, known: dict[object, dict[str, Any]]
) -> dict[str, Any]:
    run_id = entry.done.run_id if entry.done else entry.send and entry.send.run_id
    life = entry.done.life if entry.done else None
    if (run_id, life) not in known:
        run = next(run for run in account.history.runs if run.id == run_id)
        attempts = account.attempts_of(run, life)
        known[run_id, life] = outputs_of(each for each in attempts if not step_keys.is_item(each.step_key))
    return known[run_id, life]
