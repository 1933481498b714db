"""A contract's whole ABI, with lookup by name or by signature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from rflow_chain.abi.members import Event, Function, Member
from rflow_chain.abi.params import Param
from rflow_chain.abi.signatures import WORD, Declarations, kind_and_name
from rflow_values.errors import BadValue, shown, suggest

_Member = TypeVar("_Member", bound=Member)


@dataclass(frozen=True)
class UnreadableEntry:
    """It is an error only where it is used."""

    kind: Any
    name: Any
    why: str
    is_typed: bool  # by a person, as a signature


class Interface:
    def __init__(self, entries: Iterable[Any]) -> None:
        """Takes JSON ABI entries, signatures and `struct` lines, in any mix."""
        listed = list(entries)
        self.functions: list[Function] = []
        self.events: list[Event] = []
        self.errors: list[Function] = []
        self.unreadable: list[UnreadableEntry] = []
        self.json_entries: list[tuple[Member, dict[str, Any]]] = []  # each stands by itself
        self._declarations = Declarations(listed)
        self._functions_found: dict[str, Function] = {}
        for number, entry in enumerate(listed, start=1):
            try:
                if not Declarations.is_one(entry):
                    self._add(self._declarations.parse(entry) if isinstance(entry, str) else entry)
            except BadValue as error:
                self._set_aside(entry, str(error))
            except (KeyError, TypeError, AttributeError, RecursionError):
                self._set_aside(entry, f"entry {number} of the ABI is neither a signature nor an ABI entry")

    def _add(self, entry: dict[str, Any]) -> None:
        kind = entry.get("type", "function")
        if kind in ("constructor", "fallback", "receive"):
            return
        name = entry["name"]
        inputs = _params(entry.get("inputs"))
        if not WORD.fullmatch(name):
            raise BadValue(f"{shown(name)} cannot be the name of a {kind} in an ABI")
        if kind == "event":
            self.events.append(Event(name, inputs, bool(entry.get("anonymous"))))
            self.json_entries.append((self.events[-1], entry))
        else:
            members = {"function": self.functions, "error": self.errors}[kind]
            members.append(Function(name, inputs, _params(entry.get("outputs"))))
            self.json_entries.append((members[-1], entry))

    def _set_aside(self, entry: Any, why: str) -> None:
        if isinstance(entry, dict):
            self.unreadable.append(
                UnreadableEntry(entry.get("type", "function"), entry.get("name"), why, False)
            )
        else:
            self.unreadable.append(UnreadableEntry(*kind_and_name(str(entry)), why, True))

    def function(self, reference: str) -> Function:
        if reference not in self._functions_found:
            self._functions_found[reference] = self._find(self.functions, reference, "function")[-1]
        return self._functions_found[reference]

    def event(self, reference: str, *, must_fit: bool = False) -> Event:
        """The event, with each other layout that its signature has in this ABI, unless the reference picks one."""
        found = self._find(self.events, reference, "event")
        layouts = {event.layout: event for event in found if event.anonymous == found[-1].anonymous}
        if "(" in reference:
            written = Event("", _params(self._declarations.parse(reference, "event")["inputs"]))
            # A bare list of types says nothing of what is indexed.
            if any(param.indexed or param.name for param in written.inputs) and written.layout in layouts:
                return layouts[written.layout]
            if must_fit and len(layouts) > 1 and any(param.indexed for param in written.inputs):
                raise BadValue(f"no layout of {found[-1].signature} in the ABI has those arguments indexed")
        last = layouts.pop(found[-1].layout)
        return replace(last, other_layouts=tuple(layouts.values())) if layouts else last

    def _find(self, members: Sequence[_Member], reference: str, kind: str) -> list[_Member]:
        """The members that the reference names, which all have one signature."""
        name = kind_and_name(reference)[1] or reference
        broken = [
            each for each in self.unreadable if each.name == name and (each.is_typed or each.kind == kind)
        ]
        if "(" in reference:
            entry = self._declarations.parse(reference, kind)
            wanted = Member(entry.get("name", ""), _params(entry.get("inputs"))).signature
            found = [member for member in members if member.signature == wanted]
            choices = [member.signature for member in members]
        else:
            found = [member for member in members if member.name == reference]
            choices = [member.name for member in members]
        if not found and broken:
            raise BadValue(f"the ABI's entry for {name} cannot be used: {broken[0].why}")
        if not found:
            raise BadValue(f"the ABI has no {kind} {shown(reference)}. {suggest(reference, choices)}")
        signatures = dict.fromkeys(member.signature for member in found)
        if len(signatures) > 1 or (broken and "(" not in reference):
            raise BadValue(
                f"the {kind} {shown(reference)} is overloaded. Write one of: {', '.join(signatures)}"
            )
        return found


def _params(entries: Any) -> tuple[Param, ...]:
    return tuple(Param.from_json(entry) for entry in entries or ())
