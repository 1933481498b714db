"""A lineage that ended unpaid has given back what it added to counters. If it goes on, that must fit again."""

from dataclasses import replace
from functools import partial

from rflow_engine.lineages import step_keys
from rflow_engine.memory.base import Memory, Spent, past_limit
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_executor.runner.jobs import Failed, Job, Stop
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.stepper import Stepper
from rflow_journal.counters import Addition, NewAddition
from rflow_journal.stored_values import Address
from rflow_values.errors import BadValue


async def count_again(stepper: Stepper) -> Stop | None:
    """Why the run cannot go on, or None once each addition that its record rests on counts again."""
    given_back = stepper.leased.records.given_back
    while given_back:
        addition = given_back[-1]
        key = str(addition.step_key)
        step_id = step_keys.step_id_of(key)
        # A step that has no result yet will add for itself.
        if key in stepper.outputs and stepper.outputs[key] and not stepper.outputs[key].get("error"):
            if stop := stepper.hold(Progress.of(stepper.run.progress, step_id)):
                return stop
            try:
                today = _as_written_now(stepper, key)
            except BadValue as error:
                return Failed(error_record(ErrorKind.EXPRESSION, str(error), step_id))
            if why := await stepper.context.writer.decide(stepper.leased, partial(_add, addition, today)):
                return Failed(error_record(ErrorKind.LIMIT, why, step_id))
        given_back.pop()
    return None


async def _add(
    addition: Addition, today: tuple[Address, NewAddition] | None, memory: Memory
) -> tuple[str | None, tuple[()]]:
    if today is None:
        new: NewAddition = addition
        count = await memory.count_again(addition)
    else:
        # Later steps may pay by the record, or by the file as it is now.
        new = replace(today[1], amount=max(today[1].amount, addition.amount))
        count = await memory.count(str(new.step_key), today[0], new, Spent.NONE)
    return None if count.has_fitted else past_limit(new, count.total), ()


def _as_written_now(stepper: Stepper, key: str) -> tuple[Address, NewAddition] | None:
    """Where and what the step would add today, or None if it is gone."""
    step = stepper.leased.began.steps_by_id.get(step_keys.step_id_of(key))
    use = step.action.memory if step else None
    if step is None or use is None or use.kind != "counter":
        return None
    scope = {}
    if step_keys.is_item(key):
        scope["item"] = stepper.outputs[step_keys.items_key(step.id)]["items"][step_keys.item_name(key)]
    attempt = stepper.attempt(Job(step, key, scope), Progress(key))
    return attempt.address(use), attempt.addition(use)
