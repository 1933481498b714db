"""`counter`."""

from rflow_engine.memory.base import Memory, past_limit
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, InJournal, Retryable, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_journal.counters import NewAddition
from rflow_project.actions.counter import Counter
from rflow_project.models.base import to_amount


async def perform(attempt: Attempt, action: Counter) -> InJournal:
    address = attempt.address(action.memory)
    most = None if action.max is None else attempt.field(action, "max", to_amount)
    new = NewAddition(
        attempt.run.lineage_id, attempt.key, attempt.field(action, "add", to_amount), action.per, most
    )
    sends = attempt.records.sends

    async def decide(memory: Memory) -> Done:
        count = await memory.count(attempt.key, address, new, has_paid=bool(sends.paid or sends.in_doubt))
        if not count.has_fitted:
            raise StepFailed(ErrorKind.LIMIT, past_limit(new, count.total), Retryable.IF_ASKED)
        return Done({"value": count.total, "remaining": None if most is None else max(most - count.total, 0)})

    return InJournal(decide)


HANDLER = Handler(Counter, perform)
