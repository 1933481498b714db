"""What is known of each step, item and compensation of a lineage."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.history import History
from rflow_engine.runs import interruptions
from rflow_engine.sends import sweeps
from rflow_journal import sends
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.sends import Send
from rflow_journal.statuses import ApprovalStatus, Outcome, SendEffect, SendStatus
from rflow_journal.steps import StepAttempt
from rflow_project.models.action import Effect
from rflow_project.models.steps import Step, Task
from rflow_project.models.workflows import Workflow


class State(StrEnum):
    NOT_REACHED = "not_reached"
    DECIDED_AGAINST = "decided_against"  # skipped, or failed and gone on from
    IN_FLIGHT = "in_flight"
    TOOK_EFFECT = "took_effect"
    VOID = "void"  # it was tried, and can be treated as not having happened
    NO_EFFECT = "no_effect"  # it was mined and did nothing, but its block is not final
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Entry:
    key: str
    state: State = State.NOT_REACHED
    task: Task | None = None  # as it was written. None for the bookkeeping of a for_each
    revision: int | None = None  # whose vars and contracts rendered it
    done: StepAttempt | None = None  # the completion that made its effect
    send: Send | None = None  # its newest
    # When it first took effect, and for those on the record its place among the lineage's completions.
    effect_at: datetime | None = None
    place: int | None = None
    approvals: Sequence[ApprovalRequest] = ()

    @property
    def step_id(self) -> str:
        return step_keys.step_id_of(self.key)

    @property
    def is_undo(self) -> bool:
        return step_keys.is_undo(self.key)

    @property
    def effect(self) -> Effect:
        if self.send:
            return Effect.TRANSACTION
        return _effect_of(self.task, self.done)

    @property
    def has_acted(self) -> bool:
        """Whether it has changed something outside rflow, or may have, or still could."""
        unsettled = (State.IN_FLIGHT, State.NO_EFFECT, State.UNKNOWN)
        return self.effect is not Effect.NONE and self.state in (State.TOOK_EFFECT, *unsettled)

    @property
    def rejections(self) -> list[ApprovalRequest]:
        return [request for request in self.approvals if request.status == ApprovalStatus.REJECTED]

    @property
    def rejection(self) -> ApprovalRequest | None:
        """The rejection of its call, unless somebody has approved it since."""
        votes = [
            each
            for each in self.approvals
            if each.status in (ApprovalStatus.APPROVED, ApprovalStatus.REJECTED)
        ]
        return votes[-1] if votes and votes[-1].status == ApprovalStatus.REJECTED else None


def _effect_of(task: Task | None, done: StepAttempt | None) -> Effect:
    return Effect.NONE if task is None or (done and done.is_pure) else task.action.effect


@dataclass
class _Traces:
    # Each has its place in the lineage.
    attempts: list[tuple[int, StepAttempt]] = field(default_factory=list)
    is_polling: bool = False
    send: Send | None = None
    approvals: list[ApprovalRequest] = field(default_factory=list)


def entries_of(history: History) -> dict[str, Entry]:
    """An entry for each key that the lineage has reached."""
    traces: dict[str, _Traces] = defaultdict(_Traces)
    for place, attempt in enumerate(history.attempts):
        traces[attempt.step_key].attempts.append((place, attempt))
    for send in history.sends:
        if not send.is_top_up:  # it stays ours, so it is no payment to be counted, resumed or undone
            traces[send.step_key].send = send
    for request in history.approvals:
        traces[request.step_key].approvals.append(request)
    newest = history.runs[-1]
    if key := interruptions.polled_request(newest, history.written[newest.revision, newest.defined_as]):
        traces[key].is_polling = True
    lives = {run.id: run.life for run in history.runs}
    return {key: _entry(key, found, history, lives) for key, found in traces.items()}


def _entry(key: str, traces: _Traces, history: History, lives: dict[UUID, int]) -> Entry:
    attempts = [attempt for _, attempt in traces.attempts]
    completions = [
        pair for pair in traces.attempts if pair[1].outcome == Outcome.COMPLETED and not pair[1].inherited
    ]
    send = traces.send
    done = _completion_that_counts(key, [attempt for _, attempt in completions], history)
    source = done or (attempts[-1] if attempts else None)
    task = step_keys.task_of(_written(history, source, send), key)
    if task and source and not send and source.action != task.action.kind:
        task = None
    # What changed nothing outside is forgotten when its run starts over.
    if done and not send and done.life != lives[done.run_id] and _effect_of(task, done) is Effect.NONE:
        done = None

    newest = history.runs[-1]
    results = [each for each in attempts if (each.run_id, each.life) == (newest.id, newest.life)]
    is_declined = any(each.outcome in (Outcome.SKIPPED, Outcome.CONTINUED) for each in results)
    if send and sweeps.found_nothing(send):
        is_declined |= any(each.outcome == Outcome.COMPLETED for each in results)
    state = _state_of_send(send) if send else _state_of_step(task, done, traces)
    first_place, first = completions[0] if completions else (None, None)
    return Entry(
        key=key,
        state=State.DECIDED_AGAINST if state is State.VOID and is_declined else state,
        task=task,
        revision=send.revision if send else source.revision if source else None,
        done=done,
        send=send,
        effect_at=(send and send.decided_at) or (first.finished_at if first else None),
        place=first_place,
        approvals=traces.approvals,
    )


def _completion_that_counts(
    key: str, completions: Sequence[StepAttempt], history: History
) -> StepAttempt | None:
    """The newest, but for a call that can be compensated: a receiver acts on the first request under a key."""
    for done in completions[:-1]:
        step = step_keys.task_of(_written(history, done, None), key)
        if isinstance(step, Step) and step.compensate and _effect_of(step, done) is Effect.REQUEST:
            return done
    return completions[-1] if completions else None


def _written(history: History, source: StepAttempt | None, send: Send | None) -> Workflow:
    """The workflow as it was written when the key was last acted on."""
    if send and send.steps_revision and send.defined_as:
        return history.written[send.steps_revision, send.defined_as]
    if source:
        return history.written[source.steps_revision, source.defined_as]
    run = next(run for run in reversed(history.runs) if send is None or run.id == send.run_id)
    return history.written[run.revision, run.defined_as]


def _state_of_send(send: Send) -> State:
    if sends.is_void(send):
        return State.VOID
    if send.status == SendStatus.PENDING:
        return State.IN_FLIGHT
    states = {SendEffect.TOOK_EFFECT: State.TOOK_EFFECT, SendEffect.UNKNOWN: State.UNKNOWN}
    effect = sends.effect_of(send)
    return states.get(effect, State.NO_EFFECT) if effect else State.NO_EFFECT


def _state_of_step(task: Task | None, done: StepAttempt | None, traces: _Traces) -> State:
    if done and not (task and task.is_send):
        return State.TOOK_EFFECT
    errors = [attempt.error for _, attempt in traces.attempts if attempt.error]
    # Each try of a poll is a request that was answered, so one that fails in the end has still been made.
    was_polled = task is not None and task.poll is not None and task.action.effect is Effect.REQUEST
    if traces.is_polling or any(was_polled or error.get("outcome_unknown") for error in errors):
        return State.UNKNOWN
    return State.VOID
