"""A contract's whole ABI, with lookup by name or by signature."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from rflow_chain.abi.members import Event, Function, Member
from rflow_chain.abi.params import Param
from rflow_chain.abi.signatures import WORD, parse_signature
from rflow_values.errors import BadValue, shown, suggest

_Member = TypeVar("_Member", bound=Member)


class Interface:
    def __init__(self, entries: Iterable[Any]) -> None:
        """Takes JSON ABI entries and signatures, in any mix."""
        self.functions: list[Function] = []
        self.events: list[Event] = []
        self.errors: list[Function] = []
        for number, entry in enumerate(entries, start=1):
            try:
                self._add(parse_signature(entry) if isinstance(entry, str) else entry)
            except (KeyError, TypeError, AttributeError):
                raise BadValue(f"entry {number} of the ABI is neither a signature nor an ABI entry") from None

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
        else:
            members = {"function": self.functions, "error": self.errors}[kind]
            members.append(Function(name, inputs, _params(entry.get("outputs"))))

    def function(self, reference: str) -> Function:
        return _find(self.functions, reference, "function")

    def event(self, reference: str) -> Event:
        return _find(self.events, reference, "event")


def _params(entries: Any) -> tuple[Param, ...]:
    return tuple(Param.from_json(entry) for entry in entries or ())


def _find(members: Sequence[_Member], reference: str, kind: str) -> _Member:
    if "(" in reference:
        entry = parse_signature(reference, kind)
        wanted = Member(entry.get("name", ""), _params(entry.get("inputs"))).signature
        found = {member.signature: member for member in members if member.signature == wanted}
        choices = [member.signature for member in members]
    else:
        found = {member.signature: member for member in members if member.name == reference}
        choices = [member.name for member in members]
    if not found:
        raise BadValue(f"the ABI has no {kind} {shown(reference)}. {suggest(reference, choices)}")
    if len(found) > 1:
        raise BadValue(f"the {kind} {shown(reference)} is overloaded. Write one of: {', '.join(found)}")
    return next(iter(found.values()))
