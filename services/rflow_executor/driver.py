"""Takes one leased run as far as it can go."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from rflow_engine import definitions
from rflow_engine.endings import Ending
from rflow_engine.failures import ErrorKind, error_record
from rflow_engine.scope import outputs_of, project_scope, run_scope
from rflow_executor.attempt import Attempt, Done, Parked, StepFailed
from rflow_executor.leasing import Leased
from rflow_executor.metrics import ExecutorMetrics
from rflow_executor.progress import Progress
from rflow_executor.retries import wait_before_retry
from rflow_executor.steps import ACTIONS
from rflow_executor.world import World
from rflow_executor.writer import Exit, Suspension, Writer
from rflow_journal import sends
from rflow_journal.database import Database, DatabaseUnavailable
from rflow_journal.leases import LeaseLost
from rflow_journal.runs import RunStatus
from rflow_journal.sends import SendStatus
from rflow_journal.steps import NewAttempt, Outcome
from rflow_journal.transitions import Parking
from rflow_project.expressions import templates
from rflow_project.models.steps import Step
from rflow_project.models.workflows import Workflow
from rflow_runtime.logs import log
from rflow_runtime.secrets import redact_text
from rflow_values.errors import BadValue, RflowError

# A missing variable is this replica's fault and not the run's, so the run waits for one that has it.
_WAIT_FOR_SETUP = timedelta(seconds=5)


@dataclass(frozen=True)
class Workshop:
    """What the drivers of one process share."""

    database: Database
    writer: Writer
    world: World
    metrics: ExecutorMetrics
    stopping: asyncio.Event


class Driver:
    def __init__(self, shop: Workshop, leased: Leased) -> None:
        self._shop, self._leased, self._run = shop, leased, leased.run
        self._outputs = outputs_of(leased.attempts)
        self._recorded = len(leased.attempts)
        self._unwritten: list[NewAttempt] = []

    async def drive(self) -> None:
        try:
            await self._leave(await self._go_forward())
        except (LeaseLost, DatabaseUnavailable):
            raise
        except Exception as error:
            # Otherwise the same fault would come back with every lease, unseen.
            log.exception("a run met an internal error", run=str(self._run.id))
            self._unwritten = []
            cause = error_record(ErrorKind.INTERNAL, f"{type(error).__name__}; see the executor's log")
            await self._leave(Ending(self._run, RunStatus.DEAD_LETTER, cause))

    async def _leave(self, exit: Exit) -> None:
        self._leased.is_leaving = True
        await self._commit(exit)
        if isinstance(exit, Ending):
            self._shop.metrics.settled(exit)

    async def _commit(self, exit: Exit | None = None) -> None:
        await self._shop.writer.commit(self._leased, self._unwritten, exit)
        self._unwritten, leased = [], self._leased
        if exit is None and leased.standing.revision != leased.revision.number:
            leased.revision = await self._shop.database.transact(definitions.load, leased.standing.revision)

    async def _go_forward(self) -> Exit:
        for step in self._leased.began.steps:
            if step.id not in self._outputs and (exit := await self._take(step, step.id)):
                return exit
        return Ending(self._run, RunStatus.COMPLETED)

    async def _take(self, step: Step, key: str) -> Exit | None:
        """None once the step has a result."""
        action, progress = ACTIONS[step.action], Progress.of(self._run.progress, key)
        # Whatever `if` says now, a transfer that was made is this step's result.
        for send in self._leased.holdings.sends:
            if send.step_key == key and send.status == SendStatus.CONFIRMED:
                self._record(step, progress, Outcome.COMPLETED, send.output)
                return None
        if progress.not_before and progress.not_before > self._leased.now():
            return self._park(RunStatus.WAITING_DELAY, progress, progress.not_before)
        underway = bool(progress.state) and action.is_underway(self._attempt(step, progress))
        if not underway:
            if action.has_effects and self._unwritten:
                await self._commit()
            if hold := await self._hold(progress):
                return hold
        if self._leased.has_lapsed:  # the process was frozen, and the run may be another's by now
            raise LeaseLost
        progress = replace(progress, started_at=progress.started_at or self._leased.now(), not_before=None)
        attempt = self._attempt(step, progress)
        try:
            if not underway and not templates.holds(step.if_, attempt.scope):
                self._record(step, progress, Outcome.SKIPPED)
                return None
            result = await action.perform(attempt, step.settings)
        except StepFailed as failure:
            return self._fail(step, progress, failure)
        except BadValue as error:
            return self._fail(step, progress, StepFailed(ErrorKind.EXPRESSION, str(error)))
        except DatabaseUnavailable:
            raise
        except RflowError:
            return self._park(RunStatus.WAITING_DELAY, progress, self._leased.now() + _WAIT_FOR_SETUP)
        if isinstance(result, Done):
            self._record(step, progress, Outcome.COMPLETED, result.output)
            return None
        return self._suspend(progress, result)

    async def _hold(self, progress: Progress) -> Exit | None:
        """Why the run may not begin a step now."""
        leased = self._leased
        if any(sends.is_in_doubt(send) for send in leased.holdings.sends):
            return self._park(RunStatus.WAITING_TX, progress, None)
        if self._shop.stopping.is_set() or not leased.standing.may_go:
            return self._park(RunStatus.QUEUED, progress, leased.now())
        if definitions.fate_of_edited(leased.began, self._current_definition) == "dead_letter":
            message = "the workflow's steps were edited while this run was unfinished"
            return Ending(
                self._run,
                RunStatus.DEAD_LETTER,
                error_record(ErrorKind.DEFINITION_CHANGED, message, progress.step),
            )
        return None

    @property
    def _current_definition(self) -> Workflow | None:
        return self._leased.revision.project.workflows.get(self._leased.standing.place[0])

    def _attempt(self, step: Step, progress: Progress) -> Attempt:
        leased, world, now = self._leased, self._shop.world, self._leased.now()
        project = leased.revision.project
        # now() stands still for the attempt, so that rendering it again gives the same call.
        scope = project_scope(project, {}, progress.started_at or now)
        scope |= world.scope(project) | run_scope(self._run, self._outputs)
        return Attempt(
            world,
            self._run,
            step,
            progress.step,
            leased.revision,
            scope,
            leased.holdings,
            progress.state,
            now,
        )

    def _record(
        self, step: Step, progress: Progress, outcome: Outcome, output: Any = None, error: Any = None
    ) -> None:
        run, now = self._run, self._leased.now()
        started_at = progress.started_at or now
        if step.on_failure == "continue" and outcome == Outcome.COMPLETED and isinstance(output, dict):
            output = {"error": None, **output}
        self._recorded += 1
        origin = (self._leased.revision.number, run.revision, run.defined_as)
        attempt = NewAttempt(
            run.id, self._recorded, progress.step, step.action, outcome, output, error, *origin, started_at
        )
        self._unwritten.append(attempt)
        self._outputs |= outputs_of([attempt])
        self._shop.metrics.attempted(attempt, now - started_at)

    def _fail(self, step: Step, progress: Progress, failure: StepFailed) -> Exit | None:
        message = redact_text(failure.message)
        error = error_record(failure.kind, message, step.id, outcome_unknown=failure.may_have_acted)
        wait = wait_before_retry(step, progress.attempt, failure)
        policy = step.on_failure or (self._current_definition or self._leased.began).on_failure
        if failure.needs_operator:
            policy = "dead_letter"
        if wait is None and policy == "continue":
            self._record(step, progress, Outcome.CONTINUED, {"error": error}, error)
            return None
        self._record(step, progress, Outcome.FAILED, error=error)
        if wait is not None:
            later = Progress(
                progress.step, progress.attempt + 1, None, self._leased.now() + wait, failure.carried
            )
            return self._park(RunStatus.WAITING_DELAY, later, later.not_before)
        status = RunStatus.DEAD_LETTER if policy == "dead_letter" else RunStatus.FAILED
        return Ending(self._run, status, error, halts=policy == "halt")

    def _suspend(self, progress: Progress, parked: Parked) -> Suspension:
        not_before = parked.wake_at if parked.status == RunStatus.WAITING_DELAY else None
        progress = replace(progress, state=parked.state, not_before=not_before)
        return replace(self._park(parked.status, progress, parked.wake_at), parked=parked)

    def _park(self, status: RunStatus, progress: Progress, due_at: datetime | None) -> Suspension:
        return Suspension(Parking(self._run.id, self._run.epoch, status, due_at, progress.stored()))
