"""`wait_for`: leaves a wait for the indexer and later takes what it found, or looks for a signal."""

from datetime import datetime, timedelta
from functools import partial

from uuid_utils.compat import uuid7

from rflow_engine.memory.base import Memory
from rflow_engine.runs.failures import ErrorKind
from rflow_engine.triggers.sources import LogSource
from rflow_engine.waits.keys import match_digest, wait_shape
from rflow_executor.runner.attempt import Attempt, Done, InJournal, Parked, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_journal.documents import AwaitedEvent
from rflow_journal.statuses import RunStatus, WaitStatus
from rflow_journal.waits import NewWait
from rflow_project.actions.wait_for import WaitFor
from rflow_project.expressions import templates
from rflow_project.models.action import AwaitedSignal
from rflow_project.models.base import to_period
from rflow_project.models.events import LOG_FIELDS, EventSource
from rflow_values.errors import BadValue


async def perform(attempt: Attempt, action: WaitFor) -> Done | Parked | InJournal:
    if signal := action.awaited_signal:
        return InJournal(partial(_take_signal, attempt, action, signal))
    assert action.event is not None
    wait = next((wait for wait in attempt.records.waits if str(wait.id) == attempt.state.get("wait")), None)
    if wait is None:
        new = await _new_wait(attempt, action, action.event)
        return Parked(RunStatus.WAITING_EVENT, {"wait": new.id}, new_waits=[new])
    if wait.status == WaitStatus.OPEN:
        return Parked(RunStatus.WAITING_EVENT, attempt.state)
    if wait.status == WaitStatus.MATCHED:
        return Done({**wait.output, "timed_out": False}, wait.revision)
    if wait.status == WaitStatus.FAILED:
        # The log may be the very one that was awaited, so no refund may follow from this.
        raise StepFailed(ErrorKind.EXPRESSION, wait.output["error"], needs_operator=True)
    if action.on_timeout == "proceed":
        return Done({**dict.fromkeys(("args", *LOG_FIELDS)), "timed_out": True}, wait.revision)
    raise StepFailed(ErrorKind.TIMEOUT, f"no matching {action.event.name} came in time", Retryable.IF_ASKED)


async def _take_signal(
    attempt: Attempt, action: WaitFor, signal: AwaitedSignal, memory: Memory
) -> Done | Parked:
    """A signal that is there counts, however late it is looked at."""
    if found := await memory.signal(attempt.key, signal):
        return Done({"body": found.value, "timed_out": False}, may_hold_secrets=True)
    if not attempt.state:
        timeout = _timeout(attempt, action)
        deadline = attempt.now + timeout if timeout else None
        return Parked(RunStatus.WAITING_EVENT, {"signal": signal.name, "deadline": deadline}, deadline)
    deadline = attempt.state["deadline"] and datetime.fromisoformat(attempt.state["deadline"])
    if deadline is None or attempt.now < deadline:
        return Parked(RunStatus.WAITING_EVENT, attempt.state, deadline)
    if action.on_timeout == "proceed":
        return Done({"body": None, "timed_out": True})
    raise StepFailed(ErrorKind.TIMEOUT, f"the signal {signal.name} did not come in time", Retryable.IF_ASKED)


def _timeout(attempt: Attempt, action: WaitFor) -> timedelta | None:
    timeout = action.timeout or attempt.step.timeout
    return timeout if templates.is_constant(timeout) else attempt.field(action, "timeout", to_period)


async def _new_wait(attempt: Attempt, action: WaitFor, event: EventSource) -> NewWait:
    source = LogSource.of(attempt.project, event)
    match = {}
    for name, param in source.event.params_by_name.items():
        if name in action.match:
            try:
                match[name] = param.as_logged(attempt.render(action.match[name]))
            except BadValue as error:
                raise BadValue(f"match.{name}: {error}") from None
    timeout = _timeout(attempt, action)
    scanned_block, since_time = await _starting_point(attempt, source)
    return NewWait(
        id=uuid7(),
        run_id=attempt.run.id,
        lineage_id=attempt.run.lineage_id,
        step_key=attempt.key,
        revision=attempt.revision.number,
        chain_id=source.chain_id,
        event=AwaitedEvent(contract=event.contract, name=event.name, network=event.network),
        match=match,
        shape=wait_shape(source, match),
        match_digest=match_digest(match, match),
        condition=action.where,
        shared=action.shared,
        since_time=since_time,
        scanned_block=scanned_block,
        deadline=attempt.now + timeout if timeout else None,
    )


async def _starting_point(attempt: Attempt, source: LogSource) -> tuple[int | None, datetime | None]:
    """The block and the time after which the wait hears logs. With both, the earlier counts."""
    trigger = attempt.run.trigger
    since = attempt.run.triggered_at
    if trigger.get("network") == source.network:
        block = trigger["block_number"]
        return min(block, attempt.run.moved_to or block) - 1, None
    if "network" in trigger:
        since = await attempt.effects.lookups.block_time(
            attempt.project, trigger["network"], trigger["block_number"]
        )
    # A chain's clock may run behind, but what the run's own sends led to is never before its trigger.
    own = attempt.records.sends.blocks.get(source.chain_id)
    return min(own) - 1 if own else None, since


HANDLER = Handler(WaitFor, perform, is_underway=lambda attempt: True)
