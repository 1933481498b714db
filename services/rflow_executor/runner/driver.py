"""Takes one leased run as far as it can go, forwards or back."""

from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.workflows import definitions
from rflow_executor.runner import compensating, counting
from rflow_executor.runner.context import ExecutorContext
from rflow_executor.runner.for_each import ForEachRunner
from rflow_executor.runner.jobs import Failed, Job, Stop, Waiting
from rflow_executor.runner.leasing import Leased
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.stepper import Stepper
from rflow_executor.runner.writer import Suspension
from rflow_journal.database import DatabaseUnavailable
from rflow_journal.leases import LeaseLost
from rflow_journal.run_leases import SUSPECT_AFTER
from rflow_journal.run_transitions import Parking
from rflow_journal.statuses import RunStatus
from rflow_project.expressions import templates
from rflow_runtime.logs import log
from rflow_runtime.secrets import conceal, redact_text
from rflow_values.errors import RflowError

_MOST_LOSSES = 5


async def drive(context: ExecutorContext, leased: Leased) -> None:
    """Takes the run's steps or compensations until it parks or ends, and commits that."""
    stepper = Stepper(context, leased)
    stepper.share.adopt_task()
    if leased.run.losses < SUSPECT_AFTER:
        await _drive(stepper)
    elif leased.run.losses < _MOST_LOSSES:
        # Every run of a process is lost with it. One at a time, only the guilty one is counted again.
        async with stepper.until_advanced as held:
            await held.enter_async_context(context.quarantine)
            if not await context.writer.count_loss_ahead(leased.run):
                raise LeaseLost
            await _drive(stepper)
    else:
        await _leave(stepper, _set_aside(stepper))


def _set_aside(stepper: Stepper) -> Waiting | Ending:
    """The end of a run that keeps killing its process. Only the chain may decide one with a send in flight."""
    run = stepper.run
    left = (step.id for step in stepper.leased.began.steps if step.id not in stepper.outputs)
    step_id = next(left, None)
    if stepper.leased.records.sends.in_doubt:
        key = run.progress["step"] if run.progress else step_id or ""
        return Waiting(RunStatus.WAITING_TX, Progress.of(run.progress, key), None)
    why = f"its executor died or froze {_MOST_LOSSES} times in a row while it ran. See the executors' logs and memory"
    if run.status == RunStatus.ROLLING_BACK:
        return Ending(run, RunStatus.ROLLBACK_FAILED, error_record(ErrorKind.CRASHED, why))
    return Ending(run, RunStatus.DEAD_LETTER, error_record(ErrorKind.CRASHED, why, step_id))


async def _drive(stepper: Stepper) -> None:
    leased = stepper.leased
    is_undoing = leased.run.status == RunStatus.ROLLING_BACK
    try:
        await _leave(stepper, await (compensating.roll_back if is_undoing else _go_forward)(stepper))
    except (LeaseLost, DatabaseUnavailable):
        raise
    except Exception as error:
        # Otherwise the same fault would come back with every lease, unseen.
        log.exception("a run met an internal error", run=str(leased.run.id))
        stepper.forget_unwritten()
        cause = error_record(ErrorKind.INTERNAL, f"{type(error).__name__}; see the executor's log")
        await _leave(
            stepper,
            Ending(leased.run, RunStatus.ROLLBACK_FAILED if is_undoing else RunStatus.DEAD_LETTER, cause),
        )


async def _leave(stepper: Stepper, how: Waiting | Ending) -> None:
    run = stepper.run
    stepper.leased.is_leaving = True
    if isinstance(how, Ending):
        await stepper.leave(how)
        stepper.context.metrics.settled(how)
        if trace := stepper.leased.trace:
            trace.ended(how, stepper.leased.now())
        return
    status = RunStatus.ROLLING_BACK if run.status == RunStatus.ROLLING_BACK else how.status
    # Before the commit, since the run may be leased again before that returns.
    stepper.context.parked.keep(run, stepper.leased.records)
    await stepper.leave(Suspension(Parking(run, status, how.due_at, how.progress.stored()), how.parked))


async def _go_forward(stepper: Stepper) -> Waiting | Ending:
    """How the run parks or ends, after taking each step that has no result yet."""
    stop = await counting.count_again(stepper) or await _take_steps(stepper)
    if not isinstance(stop, Failed):
        return stop or await _completion(stepper)
    policy = "dead_letter" if stop.needs_operator else (stepper.definition or stepper.leased.began).on_failure
    status = RunStatus.DEAD_LETTER if policy == "dead_letter" else RunStatus.FAILED
    return Ending(stepper.run, status, stop.error, halts=policy == "halt", rolls_back=policy == "rollback")


async def _take_steps(stepper: Stepper) -> Stop | None:
    for step in stepper.leased.began.steps:
        if step.id not in stepper.outputs:
            progress = Progress.of(stepper.run.progress, step.id)
            stop = await (
                ForEachRunner(stepper, step, step.for_each, progress).take()
                if step.for_each
                else stepper.take(Job(step, step.id), progress)
            )
            if stop:
                return stop
    return None


async def _completion(stepper: Stepper) -> Waiting | Ending:
    """An output that cannot be rendered leaves a dead letter. All the work is done, so no `on_failure` may undo it."""
    run = stepper.run
    began = stepper.leased.began
    current = stepper.definition
    workflow = began if current is None or definitions.fate_of_edited(began, current) else current
    if workflow.output is None:
        return Ending(run, RunStatus.COMPLETED)
    try:
        scope = await stepper.final_scope(workflow.output)
        output, live = conceal(templates.render(workflow.output, scope))
    except DatabaseUnavailable:
        raise
    except RflowError as error:
        why = error_record(ErrorKind.EXPRESSION, redact_text(f"output: {error}"))
        return Ending(run, RunStatus.DEAD_LETTER, why)
    return Ending(run, RunStatus.COMPLETED, output=output, live_output=live)
