"""Resolving secrets from the environment, and keeping their values out of everything that is written."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from rflow_project.variables import VARIABLE
from rflow_values.errors import RflowError

REDACTED = "[redacted]"
# Anything shorter turns up in ordinary data by chance. A variable inside a URL may be a mere host or port.
_SHORTEST_SECRET = 4
_SHORTEST_PART = 10

_known: set[str] = set()
_pattern: re.Pattern[str] | None = None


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
    return value


def hide(secret: str) -> None:
    global _pattern
    if len(secret) >= _SHORTEST_SECRET and secret not in _known:
        raw = secret.encode("utf-8", "surrogateescape")
        _known.update(
            (secret, quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1], repr(secret)[1:-1])
        )
        _pattern = re.compile("|".join(map(re.escape, sorted(_known, key=len, reverse=True))), re.IGNORECASE)


def redact_text(text: str) -> str:
    return _pattern.sub(REDACTED, text) if _pattern else text


def redact(value: Any) -> Any:
    if _pattern is None:
        return value
    if isinstance(value, dict):
        return {redact_text(key): redact(member) for key, member in value.items()}
    if isinstance(value, list):
        return [redact(member) for member in value]
    return redact_text(value) if isinstance(value, str) else value
