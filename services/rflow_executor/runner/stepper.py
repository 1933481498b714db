"""Takes one task of a leased run as far as it can go, and records its attempts."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypedDict, Unpack

from rflow_engine.lineages import branches, step_keys
from rflow_engine.memory.base import Memory
from rflow_engine.runs import interruptions
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.runs.scope import clock, run_scope
from rflow_engine.sets import members
from rflow_engine.workflows import definitions
from rflow_executor.runner.attempt import Attempt, InJournal, Parked, Skipped, StepFailed
from rflow_executor.runner.context import ExecutorContext
from rflow_executor.runner.jobs import Failed, Job, Stop, Waiting, waiting_on
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.polling import poll
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.retries import wait_before_retry
from rflow_executor.runner.writer import Exit
from rflow_executor.steps import HANDLERS
from rflow_journal import sends
from rflow_journal.database import DatabaseUnavailable
from rflow_journal.documents import ErrorRecord
from rflow_journal.leases import LeaseLost
from rflow_journal.sends import Send
from rflow_journal.statuses import RESULTS, Outcome, RunStatus
from rflow_journal.steps import NewAttempt
from rflow_project.expressions import set_questions, templates
from rflow_project.models.action import Effect
from rflow_project.models.binding import bound
from rflow_project.models.workflows import Workflow
from rflow_runtime.secrets import conceal, redact_text
from rflow_values.errors import BadValue, RflowError

# A missing variable is this replica's fault and not the run's, so the run waits for one that has it.
_WAIT_FOR_SETUP = timedelta(seconds=2)


class _Details(TypedDict, total=False):
    error: ErrorRecord
    action: str
    revision: int
    may_hold_secrets: bool
    is_pure: bool


class Stepper:
    def __init__(self, context: ExecutorContext, leased: Leased) -> None:
        self.context = context
        self.leased = leased
        self.run = leased.run
        self.outputs = leased.records.outputs
        self.share = context.shares[self.run.workflow_name]
        self._scope = run_scope(self.run, self.outputs)
        # A bound method here would be a cycle, and leave all that the run has made to the garbage collector.
        self._scope["signal_url"] = partial(_signal_url, context, leased)
        self._unwritten: list[NewAttempt] = []
        self._recorded = 0
        self._durable = 0  # of those recorded
        self._committing = asyncio.Lock()
        self.until_advanced = AsyncExitStack()  # what is held until a result has been committed
        self._sends = leased.records.sends
        self._in_doubt = set(self._sends.in_doubt.values())
        self._doubtful_lists = {step_keys.list_of(key) for key in self._in_doubt}

    @property
    def definition(self) -> Workflow | None:
        """The workflow as the file has it now."""
        return self.leased.revision.project.workflows.get(self.leased.lease_state.workflow_name)

    async def leave(self, exit: Exit) -> None:
        """Parks or ends the run, together with the attempts that are not yet durable."""
        attempts = self._unwritten
        self._unwritten = []
        await self.context.writer.commit(self.leased, attempts, exit)

    async def commit(self) -> None:
        """Returns once every attempt so far is durable, and so the run's lease state is no older than the last.

        Items that go side by side share a commit. One that did not wait for it could begin after a cancel or a pause.
        """
        wanted = self._recorded
        if self._durable >= wanted:
            return
        async with self._committing:
            if self._durable >= wanted:
                return
            leased = self.leased
            attempts = self._unwritten
            recorded = self._recorded
            self._unwritten = []
            await self.context.writer.commit(leased, attempts)
            if leased.lease_state.revision != leased.revision.number:
                leased.revision = await self.context.writer.revision(leased.lease_state.revision)
            self._durable = recorded
        if any(attempt.outcome in RESULTS for attempt in attempts):
            await self.until_advanced.aclose()

    def forget_unwritten(self) -> None:
        self._unwritten = []

    async def take(self, job: Job, progress: Progress) -> Stop | None:
        """Why the job cannot go on, or None once it has a result."""
        task = job.task
        handler = HANDLERS[task.action.kind]
        if send := self._sends.mined(job.key):
            return self._take_mined(job, progress, send)
        if progress.not_before and progress.not_before > self.leased.now():
            return Waiting(RunStatus.WAITING_DELAY, progress, progress.not_before)
        if not (underway := self.is_underway(job, progress)):
            if task.action.facts.reaches_outside:
                await self.commit()
            if self.share.must_rest:
                await self.share.rest()
            if stop := self.hold(progress):
                if isinstance(stop, Failed):
                    self._note_unfinished_poll(job, progress)
                return stop
        if self.leased.has_lapsed:  # the process was frozen, and the run may be another's by now
            raise LeaseLost
        now = self.leased.now()
        progress = Progress(progress.step, progress.attempt, progress.started_at or now, None, progress.state)
        attempt = self.attempt(job, progress, now)
        try:
            if task.set_tests and set_questions.IN_SET not in job.scope:
                attempt.scope |= await attempt.set_answers(task.set_tests)
            if not underway and task.if_ is not True and not await self.passes_if(job, attempt.scope):
                self._note_unfinished_poll(job, progress)
                self.record(job, progress, Outcome.SKIPPED)
                return None
            action = bound(task.action, self.run.matrix) if task.needs_binding else task.action
            result = await (
                poll(attempt, task.poll, handler, action) if task.poll else handler.perform(attempt, action)
            )
            if isinstance(result, InJournal):
                return await self._decide(job, progress, result)
        except (StepFailed, RflowError) as error:
            return self.fail(job, progress, error)
        if isinstance(result, Parked):
            # Each try of a poll has the time, and the retries, of a first attempt.
            return waiting_on(result, Progress(job.key) if task.poll else progress)
        if isinstance(result, Skipped):
            self.record(job, progress, Outcome.SKIPPED)
        else:
            self.record(
                job,
                progress,
                Outcome.COMPLETED,
                result.output,
                revision=result.revision or attempt.revision.number,
                may_hold_secrets=result.may_hold_secrets,
                is_pure=result.is_pure,
            )
        return None

    async def _decide(self, job: Job, progress: Progress, step: InJournal) -> Waiting | None:
        """Commits the step's result together with what it changes, unless it parks."""

        async def decision(memory: Memory) -> tuple[NewAttempt | Parked, list[NewAttempt]]:
            result = await step.decide(memory)
            if isinstance(result, Parked):
                return result, []
            done = self._attempt_record(
                job,
                progress,
                Outcome.COMPLETED,
                result.output,
                may_hold_secrets=result.may_hold_secrets,
                is_pure=result.is_pure,
            )
            return done, [done]

        await self.commit()
        decided = await self.context.writer.decide(self.leased, decision)
        if isinstance(decided, Parked):
            return waiting_on(decided, progress)
        self._note(decided)
        return None

    def is_underway(self, job: Job, progress: Progress | None) -> bool:
        """Whether the job is past the point where a pause or an edit can hold it."""
        return bool(
            progress
            and progress.state
            and HANDLERS[job.task.action.kind].is_underway(self.attempt(job, progress))
        )

    def _note_unfinished_poll(self, job: Job, progress: Progress) -> None:
        """Records that a call is left between two tries of its poll, since those have no attempt yet."""
        if job.task.poll and progress.state and job.task.action.effect is Effect.REQUEST:
            self.record(job, progress, Outcome.FAILED, error=interruptions.unfinished_poll(job.task.id))

    async def passes_if(self, job: Job, scope: Mapping[str, Any]) -> bool:
        """Whether the job's `if` holds. A send's must also hold under the vars by which another branch has paid."""
        if not templates.holds(job.task.if_, scope):
            return False
        if not step_keys.is_undo(job.key):
            paid = branches.rivals_that_paid(self.leased.began, job.task, self._sends.paid.values())
            # A list's items may be sent long after its `if` was tested.
            lists = self.leased.records.list_revisions
            chosen_under = {lists.get(step_keys.step_id_of(send.step_key), send.revision) for send in paid}
            for number in (chosen_under | {send.revision for send in paid}) - {self.leased.revision.number}:
                then = await self.context.writer.revision(number)
                if not templates.holds(
                    job.task.if_, {**scope, "vars": {**scope["vars"], **then.project.vars}}
                ):
                    return False
        return True

    def _take_mined(self, job: Job, progress: Progress, send: Send) -> Stop | None:
        """Records a payment that was made as the result, whatever `if` says now.

        One that may or may not have been made fails the step, until an operator says which.
        """
        if sends.took_effect(send):
            self.record(job, progress, Outcome.COMPLETED, send.output, revision=send.revision)
            return None
        message = send.error["message"] if send.error else f"nothing shows whether {send.tx_hash} paid"
        return self.fail(
            job,
            progress,
            StepFailed(ErrorKind.OUTCOME_UNKNOWN, message, may_have_acted=True, needs_operator=True),
        )

    def hold(self, progress: Progress) -> Stop | None:
        """Why the run may not begin a job now, or None if it may."""
        leased = self.leased
        # An item does not depend on the other items of its list.
        if self._in_doubt and (
            progress.step in self._in_doubt or self._doubtful_lists != {step_keys.step_id_of(progress.step)}
        ):
            return Waiting(RunStatus.WAITING_TX, progress, None)
        is_forward = self.run.status != RunStatus.ROLLING_BACK
        if self.context.stopping.is_set() or (is_forward and not leased.lease_state.may_go):
            return Waiting(RunStatus.QUEUED, progress, leased.now())
        if is_forward and definitions.fate_of_edited(leased.began, self.definition) == "dead_letter":
            message = "the workflow's steps were edited while this run was unfinished"
            error = error_record(ErrorKind.DEFINITION_CHANGED, message, step_keys.step_id_of(progress.step))
            return Failed(error, needs_operator=True)
        return None

    def attempt(self, job: Job, progress: Progress, now: datetime | None = None) -> Attempt:
        """What the job's action is given."""
        leased = self.leased
        effects = self.context.effects
        now = now or leased.now()
        revision = job.revision or leased.revision
        # now() stands still for the attempt, so that rendering it again gives the same call.
        scope = {
            **effects.scope(revision.project),
            **self._scope,
            "now": clock(progress.started_at or now),
            **job.scope,
        }
        name = leased.lease_state.workflow_name
        trace = leased.trace
        finder = self.context.writer.find_members
        return Attempt(
            effects,
            self.run,
            job.task,
            job.key,
            revision,
            scope,
            leased.records,
            progress.state,
            now,
            name,
            finder,
            trace.headers(job.key, None if job.task.poll else progress.started_at) if trace else None,
        )

    async def final_scope(self, output: Any) -> dict[str, Any]:
        """What the workflow's `output` can see."""
        project = self.leased.revision.project
        scope = {**self.context.effects.scope(project), **self._scope, "now": clock(self.leased.now())}
        tests = set_questions.tests_in(output)
        return scope | await members.with_answers(self.context.writer.find_members, project, tests, [scope])

    def record(
        self, job: Job, progress: Progress, outcome: Outcome, output: Any = None, **details: Unpack[_Details]
    ) -> None:
        """Notes a finished attempt, for the next commit."""
        attempt = self._attempt_record(job, progress, outcome, output, **details)
        self._unwritten.append(attempt)
        self._recorded += 1
        self._note(attempt)

    def _note(self, attempt: NewAttempt) -> None:
        self.leased.records.note_attempt(attempt)
        self.context.metrics.attempted(attempt, self.leased.now() - attempt.started_at)
        if trace := self.leased.trace:
            trace.attempted(attempt, self.leased.now())

    def _attempt_record(
        self,
        job: Job,
        progress: Progress,
        outcome: Outcome,
        output: Any,
        *,
        error: ErrorRecord | None = None,
        action: str | None = None,
        revision: int | None = None,
        may_hold_secrets: bool = False,
        is_pure: bool = False,
    ) -> NewAttempt:
        run = self.run
        if job.task.on_failure == "continue" and outcome == Outcome.COMPLETED and isinstance(output, dict):
            output = {"error": None, **output}
        output, live = conceal(output) if may_hold_secrets else (output, None)
        return NewAttempt(
            run_id=run.id,
            life=run.life,
            number=self.leased.records.next_number,
            step_key=job.key,
            action=action or job.task.action.kind,
            outcome=outcome,
            output=output,
            live_output=live,
            error=error,
            inherited=False,
            is_pure=is_pure,
            revision=revision or self.leased.revision.number,
            steps_revision=run.revision,
            defined_as=run.defined_as,
            started_at=progress.started_at or self.leased.now(),
        )

    def fail(self, job: Job, progress: Progress, failure: StepFailed | RflowError) -> Stop | None:
        """What follows a failed attempt: a wait for the next, the job's failure, or None if the run goes on."""
        task = job.task
        now = self.leased.now()
        if isinstance(failure, DatabaseUnavailable):
            raise failure
        if isinstance(failure, BadValue):
            failure = StepFailed(ErrorKind.EXPRESSION, str(failure))
        if not isinstance(failure, StepFailed):
            held = replace(progress, hitch=redact_text(str(failure)))
            return Waiting(RunStatus.WAITING_DELAY, held, now + _WAIT_FOR_SETUP)
        step_id = job.key if step_keys.is_undo(job.key) else task.id
        error = error_record(
            failure.kind, redact_text(failure.message), step_id, outcome_unknown=failure.may_have_acted
        )
        wait = wait_before_retry(task, progress.attempt, failure)
        if wait is None and task.on_failure == "continue" and not failure.needs_operator:
            self.record(job, progress, Outcome.CONTINUED, {"error": error}, error=error)
            return None
        self.record(job, progress, Outcome.FAILED, error=error)
        if wait is None:
            return Failed(error, failure.needs_operator or task.on_failure == "dead_letter")
        later = Progress(job.key, progress.attempt + 1, None, now + wait, failure.carried)
        return Waiting(RunStatus.WAITING_DELAY, later, later.not_before)


def _signal_url(context: ExecutorContext, leased: Leased, name: str) -> str:
    leased.began.require_url_signal(name)
    return context.effects.signal_url(leased.revision.project, leased.run.lineage_id, name)
