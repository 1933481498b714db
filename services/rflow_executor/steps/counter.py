"""`counter`."""

from rflow_engine.lineages import step_keys
from rflow_engine.memory.base import Memory, Spent, past_limit
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, InJournal, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_project.actions.counter import Counter


async def perform(attempt: Attempt, action: Counter) -> InJournal:
    address = attempt.address(action.memory)
    new = attempt.addition(action.memory)

    async def decide(memory: Memory) -> Done:
        count = await memory.count(attempt.key, address, new, _spent(attempt))
        if not count.has_fitted:
            raise StepFailed(ErrorKind.LIMIT, past_limit(new, count.total), Retryable.IF_ASKED)
        return Done(
            {"value": count.total, "remaining": None if new.most is None else max(new.most - count.total, 0)}
        )

    return InJournal(decide)


def _spent(attempt: Attempt) -> Spent:
    """How far the lineage has paid what the counter guards: the sends after it, or if there are none, those before."""
    sends = attempt.records.sends
    paid = {step_id for step_id, _ in sends.paid} | set(map(step_keys.step_id_of, sends.in_doubt.values()))
    if not paid:
        return Spent.NONE
    own = step_keys.step_id_of(attempt.key)
    workflow = attempt.project.workflows.get(attempt.workflow_name)
    ids = [step.id for step in workflow.steps] if workflow else []
    if workflow is None or not {own, *paid} <= set(ids):  # an edit has hidden their order
        return Spent.SOME
    later = [step for step in workflow.steps[ids.index(own) :] if step.is_send]
    if all(step.id in paid and not step.for_each for step in later):
        return Spent.ALL
    return Spent.SOME if any(step.id in paid for step in later) else Spent.NONE


HANDLER = Handler(Counter, perform)
