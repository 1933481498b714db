"""Resolving secrets from the environment, and keeping their values out of everything that is written."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

from rflow_project.variables import VARIABLE
from rflow_values.errors import RflowError
from rflow_values.withheld import REDACTED, LiveCopy, Withheld

# Anything shorter turns up in ordinary data by chance. A variable inside a URL may be a mere host or port.
_SHORTEST_SECRET = 4
_SHORTEST_PART = 10
# Such a secret may be part of a name or a number, which later steps need as it came. No other is ever stored.
_SHORT = re.compile(r".{1,7}|[A-Za-z]{8,11}|[0-9]{8,11}", re.DOTALL)
_KEY_IN_URL = re.compile(r"(?=.*\d)(?!0x)[\w%-]{20,}")

# A signal's URL is a secret that no process can list, so it is known by its form.
SIGNAL_MARK = "rfsig"
_SIGNAL_TOKEN = re.compile(SIGNAL_MARK + "[0-9a-f]{64}")

_known: frozenset[str] = frozenset()


class MissingVariable(RflowError):
    def __init__(self, name: str, field: str) -> None:
        super().__init__(
            f"the variable {name} is not set, and {field} needs it. Export it, or add it to .env, "
            "and restart the service."
        )


def resolve(
    template: str, field: str, variables: Mapping[str, str], *, public_if_literal: bool = False
) -> str:
    """The value of a secret field. From here on, this process redacts it."""
    names = VARIABLE.findall(template)
    for name in names:
        if not variables.get(name, "").strip():
            raise MissingVariable(name, field)
    # A mounted secret often ends in a newline.
    value = VARIABLE.sub(lambda match: variables[match[1]].strip(), template)
    if names or not public_if_literal:
        hide(value)
    for name in names:
        if len(variables[name]) >= _SHORTEST_PART:
            hide(variables[name].strip())
    if "://" in value and (names or not public_if_literal):  # a server may quote the key by itself
        for part in re.split("[/?&=:@#]", value.partition("://")[2]):
            if _KEY_IN_URL.fullmatch(part):
                hide(part)
    return value


def hide(secret: str) -> None:
    """Has this process redact the secret from now on."""
    global _known
    if len(secret) >= _SHORTEST_SECRET and secret not in _known:
        _known |= {secret}


@lru_cache(2)
def _any_of(secrets: frozenset[str], pattern_for: Callable[[str], str]) -> re.Pattern[str]:
    return re.compile("|".join(map(pattern_for, sorted(secrets, key=len, reverse=True))), re.IGNORECASE)


@cache
def _any_spelling(character: str) -> str:
    """A pattern for the character as it is, or as JSON, Python or a URL may escape it, once or twice over."""
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    octets = character.encode(
        "utf-8", "surrogateescape" if "\udc80" <= character <= "\udcff" else "surrogatepass"
    )
    short = {json.dumps(character)[1:-1], repr(character)[1:-1], "\\" + character * (character in "/'")}
    forms = [
        "".join(rf"\\{{1,2}}u{unit}" for unit in units),
        "".join(f"%(?:25)?{octet:02x}" for octet in octets),
        *(r"\\{1,3}" + re.escape(form[1:]) for form in sorted(short) if len(form) > 1),
        *([r"\+"] if character == " " else []),
        re.escape(character),
    ]
    return f"(?:{'|'.join(forms)})"


def redact_text(text: str) -> str:
    """The text without any secret that this process knows, however it is escaped."""
    if SIGNAL_MARK in text:
        text = _SIGNAL_TOKEN.sub(REDACTED, text)
    if not _known:
        return text
    # The pattern of every spelling is slow to compile and to match, so it is only for text that has an escape.
    has_escape = "\\" in text or "%" in text or "+" in text
    return _any_of(_known, _spellings if has_escape else re.escape).sub(REDACTED, text)


def redact(value: Any) -> Any:
    if isinstance(value, dict):
        return {redact_text(key): redact(member) for key, member in value.items()}
    if isinstance(value, list):
        return [redact(member) for member in value]
    return redact_text(value) if isinstance(value, str) else value


def conceal(value: Any) -> tuple[Any, LiveCopy | None]:
    """The value as people may see it, and as later steps get it if that is not simply the same."""
    if not _needs_copy(value):
        return value, None
    withheld: list[list[str | int]] = []

    def both(item: Any, path: list[str | int]) -> tuple[Any, Any]:
        if isinstance(item, str):
            shown = redact_text(item)
            if shown == item or not _has_long_secret(item):
                return shown, item
            withheld.append(path)
            return shown, shown
        if isinstance(item, Withheld):
            withheld.append(path)
            return item.redacted, item.redacted
        if isinstance(item, list):
            pairs = [both(member, [*path, place]) for place, member in enumerate(item)]
            return [shown for shown, _ in pairs], [live for _, live in pairs]
        if not isinstance(item, dict):
            return item, item
        shown_map = {}
        live_map = {}
        for key, member in item.items():
            shown_key = redact_text(key)
            live_key = shown_key if shown_key != key and _has_long_secret(key) else key
            if live_key != key:
                withheld.append([*path, live_key])
            shown_map[shown_key], live_map[live_key] = both(member, [*path, live_key])
        return shown_map, live_map

    shown, live = both(value, [])
    return shown, LiveCopy(value=live, withheld=withheld)


def _needs_copy(value: Any) -> bool:
    """Whether it holds a secret, or text of its own that looks like the mark of one."""
    texts = set()  # the results of a list repeat most of theirs
    parts = [value]
    for part in parts:  # it grows as it is walked
        if isinstance(part, str):
            texts.add(part)
        elif isinstance(part, dict):
            texts.update(part)
            parts += part.values()
        elif isinstance(part, list):
            parts += part
        elif isinstance(part, Withheld):
            return True
    return any(REDACTED in redact_text(text) for text in texts)


def _has_long_secret(text: str) -> bool:
    return _SIGNAL_TOKEN.search(text) is not None or any(
        re.search(_spellings(secret), text, re.IGNORECASE)
        for secret in _known
        if not _SHORT.fullmatch(secret)
    )


def _spellings(secret: str) -> str:
    return "".join(map(_any_spelling, secret))
