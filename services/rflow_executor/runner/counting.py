"""A lineage that ended unpaid has given back what it added to counters. If it goes on, that must fit again."""

from dataclasses import replace
from functools import partial

from rflow_engine.lineages import step_keys
from rflow_engine.memory.base import Memory, past_limit
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_executor.runner.progress import Progress
from rflow_executor.runner.stepper import Failed, Job, Stepper, Stop
from rflow_journal.counters import Addition
from rflow_project.expressions import templates
from rflow_project.models.base import to_amount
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
                addition = replace(addition, most=_most(stepper, addition, key))
            except BadValue as error:
                return Failed(error_record(ErrorKind.EXPRESSION, f"max: {error}", step_id))
            if why := await stepper.context.writer.decide(stepper.leased, partial(_add, addition)):
                return Failed(error_record(ErrorKind.LIMIT, why, step_id))
        given_back.pop()
    return None


async def _add(addition: Addition, memory: Memory) -> tuple[str | None, tuple[()]]:
    count = await memory.count_again(addition)
    return None if count.has_fitted else past_limit(addition, count.total), ()


def _most(stepper: Stepper, addition: Addition, key: str) -> int | None:
    """The `max` as the file has it now, or as it was if the step is gone."""
    step = stepper.leased.began.steps_by_id.get(step_keys.step_id_of(key))
    use = step.action.memory if step else None
    if step is None or use is None or use.kind != "counter":
        return addition.most
    scope = {}
    if step_keys.is_item(key):
        scope["item"] = stepper.outputs[step_keys.items_key(step.id)]["items"][step_keys.item_name(key)]
    attempt = stepper.attempt(Job(step, key, scope), Progress(key))
    return None if use.limit is None else to_amount(templates.render(use.limit, attempt.scope))
