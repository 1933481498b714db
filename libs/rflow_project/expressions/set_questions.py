"""`in_set(name, address)`. Evaluating cannot wait for the journal, so what it will ask is worked out and read first."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import nodes

from rflow_chain.hexes import to_address
from rflow_project.expressions import templates, values
from rflow_project.expressions.sandbox import Expression
from rflow_project.expressions.templates import Scope
from rflow_values.errors import BadValue, declared

IN_SET = "in_set"


class Question(NamedTuple):
    set_name: str
    address: str  # in lower case


def tests_in(value: Any) -> list[str]:
    """The texts in the value that call `in_set`."""
    return [text for _, text in templates.texts(value) if IN_SET in text]


def arguments_in(text: str) -> list[tuple[Expression, Expression]]:
    """What gives the name and the address of each call in the text."""
    return [
        call
        for part in templates.parse(text)
        if isinstance(part, Expression)
        for call in _arguments_of_calls(part.source)
    ]


def _calls(whole: nodes.Expr) -> list[nodes.Call]:
    found = nodes.List([whole]).find_all(nodes.Call)
    return [call for call in found if isinstance(call.node, nodes.Name) and call.node.name == IN_SET]


@lru_cache(maxsize=1000)
def _arguments_of_calls(source: str) -> list[tuple[Expression, Expression]]:
    calls: list[nodes.Call] = []
    Expression(source, lambda whole: calls.extend(_calls(whole)) or whole)  # type: ignore[func-returns-value]
    if any(len(call.args) != 2 for call in calls):
        raise BadValue("in_set takes a set's name and an address, as in in_set('blocked', trigger.from)")

    def argument(call: int, place: int) -> Expression:
        return Expression(source, lambda whole: _calls(whole)[call].args[place])

    return [(argument(call, 0), argument(call, 1)) for call in range(len(calls))]


def may_ask_of(value: Any, set_name: str) -> bool:
    """Whether an expression in the value could read this set."""
    names = (name for text in tests_in(value) for name, _ in arguments_in(text))
    return any(name.references or values.to_text(name.evaluate({})) == set_name for name in names)


def questions_of(tests: Iterable[str], scope: Scope) -> set[Question]:
    """All that these texts could ask in this scope."""
    found = set()
    for name, address in (call for text in tests for call in arguments_in(text)):
        with suppress(BadValue):  # the expression itself then fails, or never gets that far
            found.add(
                Question(values.to_text(name.evaluate(scope)), to_address(address.evaluate(scope)).lower())
            )
    return found


@dataclass(frozen=True)
class Answers:
    """The `in_set` of a scope."""

    sets: Collection[str]  # those that are declared
    asked: Collection[Question]
    members: Collection[Question]

    def __call__(self, name: Any, address: Any) -> bool:
        question = Question(values.to_text(values.defined(name)), to_address(values.defined(address)).lower())
        declared(dict.fromkeys(self.sets), question.set_name, "address set")
        if question not in self.asked:
            raise BadValue("in_set cannot test this value here. Work it out in an earlier step")
        return question in self.members
