"""Finds the expressions in the file's values and fills them in. Results are never scanned again."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from rflow_project.expressions.sandbox import Expression, ExpressionError, Reference, compile_expression
from rflow_project.expressions.values import is_true, join_text, to_text
from rflow_values.errors import shown

Scope = Mapping[str, Any]

OPENING = "${{"
_LEXEME = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]""", re.DOTALL)
_PAST_HOST = re.compile(r"[^/?#]*//[^/?#]*[/?#]")
_LONGEST_CACHED = 2000
_HOST_PART = re.compile(r"[A-Za-z0-9._:-]*")


@lru_cache(maxsize=10_000)
def parse(text: str) -> tuple[str | Expression, ...]:
    parts: list[str | Expression] = []
    position = 0
    while (start := text.find(OPENING, position)) >= 0:
        end = _closing(text, start + len(OPENING))
        parts += [text[position:start], compile_expression(text[start + len(OPENING) : end])]
        position = end + 2
    parts.append(text[position:])
    if len(parts) == 3 and not f"{parts[0]}{parts[2]}".strip():
        return (parts[1],)  # a YAML block scalar leaves a newline after the expression
    return tuple(part for part in parts if part)


def _closing(text: str, start: int) -> int:
    depth = 0
    for lexeme in _LEXEME.finditer(text, start):
        if depth == 0 and text.startswith("}}", lexeme.start()):
            return lexeme.start()
        depth += {"{": 1, "}": -1}.get(lexeme[0], 0)
    raise ExpressionError(f"an expression in {shown(text)} is not closed. End it with }}}}.")


def whole_expression(value: Any) -> Expression | None:
    parts = parse(value) if isinstance(value, str) and OPENING in value else ()
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expression) else None


def strings(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each text, and its path inside the value."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(member, (*path, key))


def texts(value: Any) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Those with an expression in them."""
    return ((path, text) for path, text in strings(value) if OPENING in text)


def is_constant(value: Any) -> bool:
    return next(texts(value), None) is None


def references(value: Any) -> Iterator[Reference]:
    for _, text in texts(value):
        for part in parse(text):
            if isinstance(part, Expression):
                yield from part.references


def render(value: Any, scope: Scope) -> Any:
    if isinstance(value, dict):
        return {key: render(member, scope) for key, member in value.items()}
    if isinstance(value, list):
        return [render(member, scope) for member in value]
    if not isinstance(value, str) or OPENING not in value:
        return value
    parts = parse(value)
    if len(parts) == 1 and isinstance(parts[0], Expression):
        return parts[0].evaluate(scope)
    return join_text(part if isinstance(part, str) else part.evaluate(scope) for part in parts)


def render_text(value: Any, scope: Scope) -> str:
    return to_text(render(value, scope))


def holds(condition: Any, scope: Scope) -> bool:
    return is_true(render(condition, scope))


def render_url(template: str, scope: Scope) -> str:
    """A value that starts the URL is taken as a URL. Any later one stays inside the part it was put in."""
    url = ""
    for part in parse(template.strip()):
        if isinstance(part, str) or not url:
            text = part if isinstance(part, str) else to_text(part.evaluate(scope))
            url += _url_text(text) if len(text) <= _LONGEST_CACHED else _url_text.__wrapped__(text)
            continue
        value = part.evaluate(scope)
        text = to_text(value)
        if not _PAST_HOST.match(url):
            fits = value is not None and _HOST_PART.fullmatch(text) is not None
        else:
            # These would turn /entries/ID into another resource.
            fits = "?" in url or (value is not None and text not in ("", ".", ".."))
            text = percent_encode(text)
        if not fits:
            raise ExpressionError(
                f"${{{{ {part.source} }}}} is {shown(value)}, which cannot stand there in a URL"
            )
        url += text
    return url


@lru_cache(maxsize=1000)
def _url_text(text: str) -> str:
    return percent_encode(text, safe="%/:?#[]@!$&'()*+,;=")


def percent_encode(text: str, safe: str = "") -> str:
    try:
        return quote(text, safe=safe, errors="surrogateescape")
    except UnicodeError:
        raise ExpressionError("a text for a URL holds half of a surrogate pair") from None
