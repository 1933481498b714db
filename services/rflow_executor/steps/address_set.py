"""`address_set`."""

from rflow_chain.hexes import checksummed, to_address
from rflow_engine.memory.base import Memory
from rflow_executor.runner.attempt import Attempt, Done, InJournal
from rflow_executor.runner.handler import Handler
from rflow_project.actions.address_set import ChangeAddressSet
from rflow_project.models.address_sets import to_member_key
from rflow_runtime.secrets import redact_text


async def perform(attempt: Attempt, action: ChangeAddressSet) -> InJournal:
    attempt.project.address_set(action.set)

    def key_in(name: str) -> str:
        return redact_text(attempt.field(action, name, to_member_key))

    async def decide(memory: Memory) -> Done:
        # A replay must not put back what an operator has changed since.
        if written := await memory.earlier_write(attempt.key, action.kind):
            return Done(written.value)
        key = None
        if action.derive is not None:
            derived = await memory.derive(action.set, key := key_in("derive"))
            address = checksummed(derived.member.address)
            has_changed = derived.is_new
        elif action.add is not None:
            address = attempt.field(action, "add", to_address)
            key = None if action.key is None else key_in("key")
            has_changed = await memory.add_member(action.set, address.lower(), key)
        else:
            address = attempt.field(action, "remove", to_address)
            has_changed = await memory.remove_member(action.set, address.lower())
        return Done({"address": address, "key": key, "changed": has_changed}, is_pure=not has_changed)

    return InJournal(decide)


HANDLER = Handler(ChangeAddressSet, perform)
