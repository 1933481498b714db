"""The one account of a lineage: what it has done, what that rests on, and what people decided.

Retries, replays, rollbacks, cancels, reorgs and their plans all read this, so that no two see a different past.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from uuid import UUID

from rflow_engine.lineages.entries import Entry, State, entries_of
from rflow_engine.lineages.history import History, load_histories
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_journal import lineage_notes
from rflow_journal.base import Connection
from rflow_journal.lineage_notes import Closure
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.statuses import RESULTS, Outcome, RollbackCause, RunStatus, SendEffect
from rflow_journal.steps import StepAttempt
from rflow_project.models.workflows import Workflow


@dataclass(frozen=True)
class LineageAccount:
    history: History

    @property
    def newest(self) -> Run:
        return self.history.runs[-1]

    @property
    def workflow(self) -> Workflow:
        """The steps that the newest run is under."""
        return self.history.written[self.newest.revision, self.newest.defined_as]

    @property
    def closure(self) -> Closure | None:
        return self.history.closure

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """What is known of each key that the lineage has reached."""
        return entries_of(self.history)

    def entry(self, key: str) -> Entry:
        return self.entries.get(key) or Entry(key)

    def in_state(self, *states: State) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.state in states]

    def attempts_of(self, run: Run, life: int | None = None) -> list[StepAttempt]:
        """A run's attempts in one of its lives, by default the present one."""
        wanted = (run.id, run.life if life is None else life)
        return [attempt for attempt in self.history.attempts if (attempt.run_id, attempt.life) == wanted]

    @cached_property
    def record(self) -> list[StepAttempt]:
        """The newest run's attempts since it last started over."""
        return self.attempts_of(self.newest)

    @cached_property
    def lost_sends(self) -> list[Entry]:
        """The steps that are on the record as completed, though their sends have turned out void or unknown."""
        completed = (self.entries[done.step_key] for done in self.record if done.outcome == Outcome.COMPLETED)
        return [entry for entry in completed if entry.send and entry.state in (State.VOID, State.UNKNOWN)]

    @cached_property
    def readers_of_lost_sends(self) -> set[str]:
        """The steps that depend on the output of one of the `lost_sends`."""
        lost = {entry.step_id for entry in self.lost_sends if not entry.is_undo}
        return set().union(*map(self.workflow.steps_that_read, lost))

    @property
    def steps_that_acted(self) -> set[str]:
        return {entry.step_id for entry in self.entries.values() if entry.has_acted and not entry.is_undo}

    @cached_property
    def standing_record(self) -> list[StepAttempt]:
        """The record without the results of `lost_sends`, and without what was only worked out from those."""
        lost = {entry.key for entry in self.lost_sends}
        lost |= {entry.step_id for entry in self.lost_sends if not entry.is_undo}
        if stale := self.readers_of_lost_sends and self.readers_of_lost_sends - self.steps_that_acted:
            lost |= {
                key for key, entry in self.entries.items() if entry.step_id in stale and not entry.is_undo
            }
        return [done for done in self.record if not (done.step_key in lost and done.outcome in RESULTS)]

    @property
    def live_sends(self) -> list[Entry]:
        """The sends that have paid, may have, or still could."""
        return [entry for entry in self.entries.values() if entry.send and entry.has_acted]

    @property
    def unknown_sends(self) -> list[Entry]:
        return [entry for entry in self.in_state(State.UNKNOWN) if entry.send]

    @property
    def rejected(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.rejection]

    @property
    def took_nonce(self) -> bool:
        return any(send.nonce is not None for send in self.history.sends)

    @property
    def has_completed(self) -> bool:
        """Whether a run before the newest went through to its end."""
        return any(run.status == RunStatus.COMPLETED for run in self.history.runs[:-1])

    @property
    def rollbacks(self) -> list[Rollback]:
        """The rollbacks that began. One that ended as a dead letter was refused or called off, and did nothing."""
        return [rollback for rollback in self.history.rollbacks if rollback.status != RunStatus.DEAD_LETTER]

    @property
    def window_start(self) -> datetime | None:
        """When the lineage first settled after its newest effect. A repair that does nothing new leaves it be."""
        effects = [
            entry.effect_at
            for entry in self.in_state(State.TOOK_EFFECT)
            if entry.effect_at
            and not entry.is_undo
            and (entry.has_acted or getattr(entry.task, "compensate", None))
        ]
        runs = self.history.runs
        spells = [(each.ended_at, each.settled_at) for each in self.history.settlements]
        spells += [(replay.created_at, run.settled_at) for run, replay in pairwise(runs) if run.settled_at]
        since = [
            settled_at for ended_at, settled_at in sorted(spells) if not effects or ended_at >= max(effects)
        ]
        return since[0] if since else self.newest.settled_at

    def acted_after(self, step_id: str | None) -> bool:
        """Whether a later step or any compensation has acted. Every step is later than the trigger, which is None."""
        ids = [step.id for step in self.workflow.steps]
        earlier = ids[: ids.index(step_id) + 1] if step_id in ids else []
        return any(
            entry.has_acted and (entry.is_undo or entry.step_id not in earlier)
            for entry in self.entries.values()
        )

    @property
    def gone_logs(self) -> list[SourceLog]:
        return [log for log in self.history.source_logs if log.gone_at]

    def relied_on(self, log: SourceLog) -> bool:
        """Whether something has been done because of this log, or is being undone because of it."""
        is_undoing = self.newest.status in (RunStatus.ROLLING_BACK, RunStatus.ROLLBACK_FAILED)
        return is_undoing or self.acted_after(log.step_key)

    @property
    def lost_its_cause_at(self) -> datetime | None:
        """When a chain fact that the lineage rests on first changed for the worse, if one has."""
        times = [log.gone_at for log in self.history.source_logs if log.gone_at]
        return min(
            times + [flag.raised_at for flag in self.history.flags if flag.stops_lineage], default=None
        )

    @property
    def rolls_back_for_reorg(self) -> bool:
        """Whether its rollback is an answer to a reorg. Any other rests on the facts that its steps did."""
        if any(rollback.cause == RollbackCause.REORG for rollback in self.rollbacks):
            return True
        lost_at = self.lost_its_cause_at
        if lost_at is None or not self.rollbacks:
            return False
        return self.rollbacks[0].cause == RollbackCause.OPERATOR and self.rollbacks[0].requested_at >= lost_at

    @property
    def stopping_flags(self) -> list[str]:
        """The flags that no retry or replay can mend."""
        return [flag.why for flag in self.history.flags if flag.stops_lineage]

    @property
    def lost_logs_acted_on(self) -> list[str]:
        """A flag for each such log. It lifts if the log returns."""
        return [
            f"{f'the log that step {log.step_key} waited for' if log.step_key else 'its trigger'} "
            "has left the chain or changed, and it has been acted on"
            for log in self.gone_logs
            if self.relied_on(log)
        ]

    @property
    def completed_without(self) -> list[str]:
        """A flag for each void payment of a completed run, which stays as it is while its log may still return."""
        if self.newest.status != RunStatus.COMPLETED or not self.gone_logs:
            return []
        return [f"it is completed, but a reorg has undone step {entry.key}" for entry in self.lost_sends]

    @property
    def flags(self) -> list[str]:
        """Whatever the lineage has done that the chain no longer justifies, in words."""
        notices = [flag.why for flag in self.history.flags if not flag.stops_lineage]
        if self.newest.status == RunStatus.ROLLED_BACK and self.rolls_back_for_reorg:
            return notices
        return [*self.lost_logs_acted_on, *self.completed_without, *self.stopping_flags, *notices]

    def with_word(self, paid: Mapping[str, bool], actor: str) -> "LineageAccount":
        """The account once an operator has said, by step key, whether each of these unknown sends paid."""
        said = {
            send.id: _as_said(send, paid[key], actor)
            for key in paid
            if (send := self.entry(key).send) is not None
        }
        return LineageAccount(
            replace(self.history, sends=[said.get(send.id, send) for send in self.history.sends])
        )


def _as_said(send: Send, has_paid: bool, actor: str) -> Send:
    if has_paid:
        return replace(send, effect=SendEffect.TOOK_EFFECT, effect_said_by=actor, error=None)
    error = error_record(ErrorKind.NO_EFFECT, f"{actor} says that {send.tx_hash} did not pay")
    return replace(send, effect=SendEffect.NO_EFFECT, effect_said_by=actor, error=error)


async def load_accounts(
    db: Connection, lineage_ids: Collection[UUID], *, lock: bool = False
) -> dict[UUID, LineageAccount]:
    """The account of each lineage. With `lock`, all their runs are locked."""
    histories = await load_histories(db, lineage_ids, lock=lock)
    return {lineage_id: LineageAccount(history) for lineage_id, history in histories.items()}


async def load_account(db: Connection, run: Run, *, lock: bool = False) -> LineageAccount:
    """The account of the lineage that this run belongs to."""
    return (await load_accounts(db, [run.lineage_id], lock=lock))[run.lineage_id]


async def load_flagged(db: Connection, workflow: str | None = None) -> list[LineageAccount]:
    """The accounts that have a flag, oldest first."""
    accounts = await load_accounts(db, await lineage_notes.possibly_flagged(db))
    return [
        each for each in accounts.values() if workflow in (None, each.newest.workflow_name) and each.flags
    ]
