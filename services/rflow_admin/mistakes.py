"""What is wrong with a request, in rflow's words and not those of the library that checks it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rflow_values.errors import shown

_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "text",
    "list": "a list",
    "dict": "a map of keys and values",
    "model": "a map of keys and values",
    "uuid": "a whole id, such as 0190f5c2-7d3a-7c4e-9b1a-3f2e8d6c5b4a",
}
_BOUNDS = {"ge": "at least", "le": "at most", "gt": "more than", "lt": "less than"}
# What each pattern in the routes stands for, by how it starts.
_PATTERNS = {
    "^0x[0-9a-fA-F]{40}": "an address (0x and 40 hex digits)",
    "^0x[0-9a-fA-F]{64}": "a transaction's hash (0x and 64 hex digits)",
    "^[A-Za-z0-9_][": "a name of up to 100 letters, digits, _, . and -",
    "^[A-Za-z0-9_-]": "the id of a plan",
    "^[0-9]": "the `next` of an earlier page",
    "^[^\\x00]": "text with no NUL in it",
}


def describe(mistakes: Sequence[Mapping[str, Any]]) -> str:
    return "; ".join(f"{_place(mistake['loc'])}{_problem(mistake)}" for mistake in mistakes)


def _place(location: Sequence[str | int]) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location[1:])
    return f"{path.removeprefix('.')}: " if path else ""


def _problem(mistake: Mapping[str, Any]) -> str:
    kind: str = mistake["type"]
    context = mistake.get("ctx") or {}
    if "error" in context and kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return "this is required" if len(mistake["loc"]) > 1 else "the request needs a body"
    if kind == "extra_forbidden":
        return "this request has no such field. Remove it, or check its spelling"
    return f"expected {_expected(kind, context)}, but got {shown(mistake.get('input'))}"


def _expected(kind: str, context: Mapping[str, Any]) -> str:
    if "expected" in context:
        return "one of " + ", ".join(re.findall(r"'([^']*)'", context["expected"]))
    if bound := next((name for name in _BOUNDS if name in context), None):
        return f"{_BOUNDS[bound]} {int(context[bound]):,}"
    if "max_length" in context:
        return f"a length of at most {context['max_length']:,}"
    if "min_length" in context:
        return f"a length of at least {context['min_length']:,}"
    if "pattern" in context:
        return next(
            (words for start, words in _PATTERNS.items() if context["pattern"].startswith(start)),
            "other text",
        )
    return _EXPECTED.get(kind.partition("_")[0], "another kind of value")
