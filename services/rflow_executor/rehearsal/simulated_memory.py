"""The counters, state, signals and address sets of one rehearsed run. Nothing that it adds or writes outlasts it."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.hexes import to_hex
from rflow_engine.lineages import step_keys
from rflow_engine.memory.base import Count, Found, Spent, count_onto
from rflow_engine.sets.changing import Derived
from rflow_engine.sets.members import Finder
from rflow_executor.effects.recording import RecordingEffects
from rflow_journal.address_sets import Member
from rflow_journal.counters import Addition, NewAddition
from rflow_journal.stored_values import Address
from rflow_project.expressions.set_questions import Question
from rflow_project.models.action import AwaitedSignal
from rflow_project.models.base import to_amount
from rflow_values.withheld import LiveCopy, live_value


class SimulatedMemory:
    def __init__(
        self,
        recording: RecordingEffects,
        stored: Callable[[Address], Awaitable[Found | None]],
        finder: Finder,
    ) -> None:
        self._recording = recording
        self._stored = stored
        self._finder = finder
        self._members: dict[Question, Member] = {}  # as this run has changed them
        self._values: dict[Address, Any] = {}
        self._met: set[tuple[str, Address]] = set()

    def _mocked(self, step_key: str, address: Address) -> Found | None:
        """The value that the step's mock says it finds. Later items of one step find what the earlier left."""
        met = (step_keys.step_id_of(step_key), address)
        mock = None if met in self._met else self._recording.mock(step_key)
        self._met.add(met)
        return Found(mock.value) if mock else None

    async def count(self, step_key: str, address: Address, new: NewAddition, spent: Spent) -> Count:
        """A counter starts at its mock, or at 0: its live total may already hold the event that is played."""
        mock = self._mocked(step_key, address)
        count = count_onto(to_amount(mock.value) if mock else self._values.get(address, 0), new)
        self._values[address] = count.total
        return count

    async def count_again(self, given_back: Addition) -> Count:
        raise AssertionError("a rehearsed run is never revived")

    async def read(self, step_key: str, address: Address, *, will_write: bool) -> Found | None:
        if (mock := self._mocked(step_key, address)) or address not in self._values:
            found = mock or await self._stored(address)
            self._values[address] = found.value if found else None
        return None if self._values[address] is None else Found(self._values[address])

    async def write(self, address: Address, value: Any, live: LiveCopy | None) -> None:
        self._values[address] = live_value(value, live)

    async def earlier_write(self, step_key: str, action: str) -> Found | None:
        return None

    async def find_members(self, questions: Collection[Question]) -> dict[Question, Member]:
        changed = {question: self._members[question] for question in questions if question in self._members}
        return await self._finder(questions) | changed

    async def _put(self, new: Member) -> bool:
        """Whether that changes who is watched, or under what key."""
        question = Question(new.set_name, new.address)
        old = (await self.find_members([question])).get(question) or replace(new, is_removed=True)
        self._members[question] = replace(old, key=new.key or old.key, is_removed=new.is_removed)
        return self._members[question] != old

    async def add_member(self, set_name: str, address: str, key: str | None) -> bool:
        return await self._put(Member(set_name, address, key, None))

    async def remove_member(self, set_name: str, address: str) -> bool:
        return await self._put(Member(set_name, address, None, None, is_removed=True))

    async def derive(self, set_name: str, key: str) -> Derived:
        self._recording.notes["an address that a step derives is made up here, and nobody has its key"] = None
        member = Member(set_name, to_hex(keccak(text=f"{set_name}/{key}")[:20]), key, 0)
        return Derived(member, await self._put(member))

    async def signal(self, step_key: str, awaited: AwaitedSignal) -> Found | None:
        mock = self._recording.mock(step_key)
        if mock is None:
            self._recording.notes[f"step {step_key} has no mock, so its signal never came"] = None
        return Found(mock.body) if mock and not mock.timed_out else None
