"""Data that held a secret. It is stored redacted, for people, and beside that as later steps get it."""

from typing import Any, NoReturn, TypedDict

from rflow_values.errors import BadValue

REDACTED = "[redacted]"


class LiveCopy(TypedDict):
    """A value as it came, but for long secrets, which are never stored."""

    value: Any
    withheld: list[list[str | int]]  # the path of each text that held one


class Withheld:
    """Stands for a text that is not all there. Any use of it fails."""

    def __init__(self, redacted: str) -> None:
        self.redacted = redacted

    def refuse(self, *_: object) -> NoReturn:
        raise BadValue(
            "this value held a secret, and so was not stored whole. "
            "Use the parts of it that hold none, and take the secret itself from `secrets` or `signal_url`."
        )

    __bool__ = __len__ = __iter__ = __getitem__ = __str__ = refuse


class WithheldKey(str):
    """A map's key that is not all there. The map can hold it, but an expression cannot use it."""

    def refuse(self) -> NoReturn:
        Withheld(self).refuse()


def live_value(redacted: Any, live: LiveCopy | None) -> Any:
    """What later steps see of a stored value.

    Without a copy, any mark in it was made by the first release, which did not keep what it replaced.
    """
    if live is None:
        return _with_marks_withheld(redacted) if _has_mark(redacted) else redacted
    return _withhold(live["value"], live["withheld"])


def _withhold(value: Any, paths: list[list[str | int]]) -> Any:
    if not paths:
        return value
    if [] in paths:
        return Withheld(value if isinstance(value, str) else REDACTED)
    below: dict[str | int, list[list[str | int]]] = {}
    for first, *rest in paths:
        below.setdefault(first, []).append(rest)
    copy = value.copy()
    for key, own in below.items():
        copy[key] = _withhold(value[key], own)
    if isinstance(copy, dict):
        return {WithheldKey(key) if key in below and REDACTED in key else key: copy[key] for key in copy}
    return copy


def _has_mark(value: Any) -> bool:
    if isinstance(value, str):
        return REDACTED in value
    if isinstance(value, dict):
        return any(REDACTED in key or _has_mark(member) for key, member in value.items())
    return isinstance(value, list) and any(map(_has_mark, value))


def _with_marks_withheld(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(
            (WithheldKey(key), Withheld(REDACTED)) if REDACTED in key else (key, _with_marks_withheld(member))
            for key, member in value.items()
        )
    if isinstance(value, list):
        return list(map(_with_marks_withheld, value))
    return Withheld(value) if isinstance(value, str) and REDACTED in value else value
