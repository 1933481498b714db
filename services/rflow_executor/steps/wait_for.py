"""`wait_for`: leaves a wait for the indexer, and later takes what it found."""

import math
from datetime import UTC, datetime
from typing import Any

from uuid_utils.compat import uuid7

from rflow_engine.runs.failures import ErrorKind
from rflow_engine.triggers.sources import LogSource, match_digest
from rflow_executor.runner.attempt import Attempt, Done, Parked, Retryable, StepFailed
from rflow_executor.steps.calls import field
from rflow_journal.runs import RunStatus
from rflow_journal.waits import WaitStatus
from rflow_project.checks.checker import LOG_FIELDS
from rflow_project.expressions import templates
from rflow_project.models.actions import WaitFor
from rflow_project.models.base import to_period
from rflow_values.errors import BadValue


async def perform(attempt: Attempt, action: WaitFor) -> Done | Parked:
    wait = next((wait for wait in attempt.records.waits if str(wait.id) == attempt.state.get("wait")), None)
    if wait is None:
        new = await _new_wait(attempt, action)
        return Parked(RunStatus.WAITING_EVENT, {"wait": new["id"]}, new_waits=[new])
    if wait.status == WaitStatus.OPEN:
        return Parked(RunStatus.WAITING_EVENT, attempt.state)
    if wait.status == WaitStatus.MATCHED:
        return Done({**wait.output, "timed_out": False})
    if wait.status == WaitStatus.FAILED:
        # The log may be the very one that was awaited, so no refund may follow from this.
        raise StepFailed(ErrorKind.EXPRESSION, wait.output["error"], needs_operator=True)
    if action.on_timeout == "proceed":
        return Done({**dict.fromkeys(("args", *LOG_FIELDS)), "timed_out": True})
    raise StepFailed(ErrorKind.TIMEOUT, f"no matching {action.event.name} came in time", Retryable.IF_ASKED)


async def _new_wait(attempt: Attempt, action: WaitFor) -> dict[str, Any]:
    source = LogSource.of(attempt.project, action.event)
    match = {}
    for name, param in zip(source.event.argument_names, source.event.inputs, strict=True):
        if name in action.match:
            try:
                match[name] = param.as_logged(attempt.render(action.match[name]))
            except BadValue as error:
                raise BadValue(f"match.{name}: {error}") from None
    timeout = action.timeout or attempt.step.timeout
    if not templates.is_constant(timeout):
        timeout = field(attempt, action, "timeout", to_period)
    return {
        **await _starting_point(attempt, source),
        "id": uuid7(),
        "run_id": attempt.run.id,
        "lineage_id": attempt.run.lineage_id,
        "step_key": attempt.key,
        "revision": attempt.revision.number,
        "chain_id": source.chain_id,
        "event": dict(action.event),
        "match": match,
        "shape": source.shape(match),
        "match_digest": match_digest(match, match),
        "condition": action.where,
        "shared": action.shared,
        "deadline": attempt.now + timeout if timeout else None,
    }


async def _starting_point(attempt: Attempt, source: LogSource) -> dict[str, Any]:
    trigger = attempt.run.trigger
    since = attempt.run.triggered_at
    if trigger.get("network") == source.network:
        return {
            "scanned_block": min(trigger["block_number"], attempt.run.moved_to or math.inf) - 1,
            "since_time": None,
        }
    if "network" in trigger:
        header = await attempt.effects.nodes.get(attempt.project, trigger["network"]).header(
            trigger["block_number"]
        )
        since = datetime.fromtimestamp(header.timestamp, UTC)
    # A chain's clock may run behind, but what the run's own sends led to is never before its trigger.
    own = [
        send.block_number
        for send in attempt.records.sends
        if send.chain_id == source.chain_id and send.block_number
    ]
    return {"scanned_block": min(own) - 1 if own else None, "since_time": since}
