"""What a rollback has to undo, worked out from the lineage's history, and how one begins."""

from dataclasses import dataclass, field
from typing import Any

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.step_keys import History
from rflow_engine.runs import interruptions
from rflow_engine.workflows import definitions
from rflow_journal import approvals, notify, rollbacks, run_transitions, sends, steps, waits
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import SendStatus
from rflow_journal.steps import Outcome, StepAttempt
from rflow_project.models.steps import Step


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
        return "; ".join(f"step {key} {why}" for key, why in list(self.irreversible.items())[:20])


async def plan_rollback(db: Connection, history: History) -> RollbackPlan:
    found = RollbackPlan()
    forward = [
        attempt
        for run in history.runs
        for attempt in history.attempts[run.id]
        if not attempt.inherited and not step_keys.is_undo(attempt.step_key)
    ]
    # A key keeps the place of its first completion, and takes the row of its last.
    completed = {attempt.step_key: attempt for attempt in forward if attempt.outcome == Outcome.COMPLETED}
    definition = {
        origin: await definitions.workflow_at(db, *origin)
        for origin in {(done.steps_revision, done.defined_as) for done in completed.values()}
    }
    reversible = set()
    confirmed = {send.step_key for send in history.sends if send.status == SendStatus.CONFIRMED}
    for key, done in reversed(completed.items()):
        step = definition[done.steps_revision, done.defined_as].steps_by_id.get(step_keys.step_id_of(key))
        if step is None or done.action != step.action:  # the bookkeeping of a for_each
            continue
        if step.send_transaction and key not in confirmed:  # a reorg has undone it already
            continue
        if step.compensate is not None:
            reversible.add(key)
            found.undos += [Undo(step, done)] if step.compensate else []
        elif step.http_call and not step.http_call.only_reads:
            found.uncompensated.append(key)
    for send in history.sends:
        if (
            send.status == SendStatus.CONFIRMED
            and send.step_key not in reversible
            and not step_keys.is_undo(send.step_key)
        ):
            found.irreversible[send.step_key] = "is a confirmed send with no compensate"
    for attempt in forward:
        if attempt.error and attempt.error.get("outcome_unknown") and attempt.step_key not in completed:
            found.irreversible[attempt.step_key] = "is a call whose outcome is unknown"
    return found


async def begin(db: Connection, run: Run, cause: str, *, error: Any = None, **request: Any) -> None:
    """Executors do the rest. The caller holds the locks of the run and of its workflow."""
    if cause != "failure":
        await interruptions.record(db, [run])
    for family in (sends, waits, approvals):
        await family.withdraw(db, [run.id])
    before = len((await steps.of_runs(db, [run.id]))[run.id])
    await rollbacks.add(
        db,
        run_id=run.id,
        cause=cause,
        from_status=run.status,
        after_attempt=before,
        **{"actor": "rflow", **request},
    )
    await run_transitions.reopen(db, [run], RunStatus.ROLLING_BACK, error=error or run.error)
    await notify.send(db, Topic.RUNS)
