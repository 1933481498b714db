"""A lineage's memory in the journal. The caller holds the lock of its newest run."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rflow_chain.hexes import checksummed
from rflow_engine.memory.base import Count, Found, Spent, count_onto
from rflow_engine.runs.scope import live_output
from rflow_engine.sets import changing
from rflow_engine.sets.changing import Derived
from rflow_journal import address_sets, counters, runs, signals, steps, stored_values
from rflow_journal.base import Connection
from rflow_journal.counters import Addition, NewAddition
from rflow_journal.stored_values import Address, StoredValue
from rflow_project.models.action import AwaitedSignal
from rflow_values.errors import BadValue
from rflow_values.withheld import LiveCopy, live_value


async def read_state(db: Connection, address: Address) -> Found | None:
    return state_in(await stored_values.get(db, address))


def state_in(stored: StoredValue | None) -> Found | None:
    """A state that is null counts as not there, so writing null clears one."""
    return (
        None if stored is None or stored.value is None else Found(live_value(stored.value, stored.live_value))
    )


@dataclass(frozen=True)
class StoredMemory:
    db: Connection
    lineage_id: UUID

    async def count(self, step_key: str, address: Address, new: NewAddition, spent: Spent) -> Count:
        counter = await stored_values.lock(self.db, address)
        if earlier := await counters.standing(self.db, self.lineage_id, step_key):
            is_here = earlier.counter_id == counter.id
            is_covered = new.amount <= earlier.amount if spent is Spent.SOME else new.amount == earlier.amount
            if spent is Spent.ALL or (is_here and is_covered):
                return Count(await counters.total(self.db, counter, new.per, counter.changed_at), True)
            if spent is Spent.NONE or is_here:
                await counters.give_back(self.db, [self.lineage_id], earlier.id)
        return await self._add(counter, new)

    async def count_again(self, given_back: Addition) -> Count:
        return await self._add(await stored_values.lock_by_id(self.db, given_back.counter_id), given_back)

    async def _add(self, counter: StoredValue, new: NewAddition) -> Count:
        count = count_onto(await counters.total(self.db, counter, new.per, counter.changed_at), new)
        if count.has_fitted:
            await counters.add(self.db, counter, new)
        return count

    async def read(self, step_key: str, address: Address, *, will_write: bool) -> Found | None:
        return state_in(await (stored_values.lock if will_write else stored_values.get)(self.db, address))

    async def write(self, address: Address, value: Any, live: LiveCopy | None) -> None:
        await stored_values.write(self.db, await stored_values.lock(self.db, address), value, live)

    async def earlier_write(self, step_key: str, action: str) -> Found | None:
        run_ids = await runs.ids_in_lineage(self.db, self.lineage_id)
        done = await steps.last_completed(self.db, run_ids, step_key, action)
        return Found(live_output(done)) if done else None

    async def add_member(self, set_name: str, address: str, key: str | None) -> bool:
        stored = await address_sets.lock(self.db, set_name)
        if stored.path and not await address_sets.by_address(self.db, set_name, [address]):
            # Looking for it along the path would keep the set locked, and a run's input could move its index.
            raise BadValue(
                f"add: {checksummed(address)} is not an address that the set {set_name} has derived"
            )
        plan = await changing.plan_additions(self.db, stored, {address: key})
        await changing.write(self.db, set_name, plan)
        return bool(plan.members)

    async def remove_member(self, set_name: str, address: str) -> bool:
        await address_sets.lock(self.db, set_name)
        watched = await changing.watched_among(self.db, set_name, [address])
        await address_sets.remove(self.db, set_name, watched)
        return bool(watched)

    async def derive(self, set_name: str, key: str) -> Derived:
        return (await changing.derive(self.db, await address_sets.lock(self.db, set_name), [key]))[key]

    async def signal(self, step_key: str, awaited: AwaitedSignal) -> Found | None:
        found = await signals.get(self.db, self.lineage_id, awaited.name, awaited.source)
        return Found(live_value(found.body, found.live_body)) if found else None
