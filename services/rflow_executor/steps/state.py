"""`state`."""

from dataclasses import replace

from rflow_engine.memory.base import Memory
from rflow_engine.runs.failures import ErrorKind
from rflow_executor.runner.attempt import Attempt, Done, InJournal, StepFailed
from rflow_executor.runner.handler import Handler
from rflow_project.actions.state import State
from rflow_project.expressions.values import equal, to_plain, to_text
from rflow_runtime.secrets import conceal
from rflow_values.errors import shown


async def perform(attempt: Attempt, action: State) -> InJournal:
    address = attempt.address(action.memory)

    async def decide(memory: Memory) -> Done:
        if action.writes and (written := await memory.earlier_write(attempt.key, action.kind)):
            return Done(written.value, may_hold_secrets=True)
        stored = await memory.read(attempt.key, address, will_write=action.writes)
        previous = stored.value if stored else attempt.field(action, "default", to_plain)
        if not action.writes:
            return Done({"value": previous, "previous": previous}, may_hold_secrets=True, is_pure=True)
        if action.has_test and not equal(previous, expected := attempt.field(action, "if_equals", to_plain)):
            found = f"is {shown(to_text(previous))} and not {shown(to_text(expected))}"
            raise StepFailed(
                ErrorKind.CONFLICT, f"the state {shown(address.shown_key)} {found}, so nothing was written"
            )
        value = replace(attempt, scope={**attempt.scope, "previous": previous}).field(action, "set", to_plain)
        await memory.write(address, *conceal(value))
        return Done({"value": value, "previous": previous}, may_hold_secrets=True)

    return InJournal(decide)


HANDLER = Handler(State, perform)
