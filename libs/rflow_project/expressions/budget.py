"""The work that one evaluation may do. It is counted and not timed, so every process gives the same answer."""

import math
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import wraps
from typing import Any

from rflow_values.errors import BadValue

MAX_STEPS = 500_000
_CHARACTERS_A_STEP = 200

# Evaluation never awaits, so one counter serves the process.
_left: float = math.inf
_paid_for: set[int] = set()


def begin() -> None:
    global _left
    _left = MAX_STEPS
    _paid_for.clear()


def end() -> float:
    """The steps that were taken since `begin`."""
    global _left
    taken = MAX_STEPS - _left
    _left = math.inf
    return taken


def spend(steps: int) -> None:
    global _left
    _left -= steps
    if _left < 0:
        raise BadValue(f"it is past the limit of {MAX_STEPS:,} steps for one evaluation")


def spend_once(subject: object, steps: int) -> None:
    """Charges each evaluation for work on the subject that a cache may have saved, so the count is the same anyway."""
    if _left != math.inf and id(subject) not in _paid_for:
        _paid_for.add(id(subject))
        spend(steps)


def spend_on_text(text: str) -> None:
    spend(len(text) // _CHARACTERS_A_STEP)


def counted(items: Iterable[Any], steps: int = 1) -> Iterator[Any]:
    for item in items:
        spend(steps)
        yield item


def metered(function: Callable[..., Any], steps: int = 1) -> Callable[..., Any]:
    """A helper that takes this many steps, and more for long text."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        given = (*arguments, *options.values()) if options else arguments
        spend(steps + sum(len(each) for each in given if type(each) is str) // _CHARACTERS_A_STEP)
        return function(*arguments, **options)

    return call


def metered_by_item(function: Callable[..., Any], steps: int = 1) -> Callable[..., Any]:
    """A helper that takes this many steps for each item of its first argument."""
    place = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        given = list(arguments)
        items = given[place] if len(given) > place else None
        if isinstance(items, Iterator):
            given[place] = counted(items, steps)
        elif isinstance(items, Sized):
            spend(steps * len(items))
        return function(*given, **options)

    return call
