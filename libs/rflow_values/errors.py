"""The base of every error that a user is meant to read."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

_Declared = TypeVar("_Declared")


class RflowError(Exception):
    """Its message says all there is to say, so it is shown without a traceback."""


class BadValue(RflowError, ValueError):
    """A value cannot be used where it was put."""


def declared(section: Mapping[str, _Declared], name: str, kind: str) -> _Declared:
    """The entry of this name. If there is none, the error suggests the nearest."""
    if name not in section:
        raise BadValue(f"unknown {kind} {shown(name)}. {suggest(name, section)}")
    return section[name]


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else lists some."""
    known = list(choices)
    if near := nearest(word, known):
        return f'Did you mean "{near}"?'
    if not known:
        return "There are none."
    return f"Choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}."


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_folded = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def shown(value: object) -> str:
    """A value as an error message quotes it.

    A long text is described and not cut short, since half of a secret would get past redaction.
    """
    if isinstance(value, str):
        text = value.encode(errors="backslashreplace").decode()  # half of a surrogate pair cannot be sent
        return f'"{text}"' if len(value) <= 200 else f"a text of {len(value)} characters"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "a map"
    return "a list" if isinstance(value, list | tuple) else str(value)
