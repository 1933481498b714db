"""Values as text for a terminal. Control characters are escaped, since chains and webhooks supply text too."""

import json
from typing import Any


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def cell(value: Any) -> str:
    if value is None or value in ("", [], {}):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict | list):
        return printable(json.dumps(value, ensure_ascii=False))
    return printable(str(value))


def moment(text: str | None) -> str | None:
    """The time, cut to the second."""
    return text and f"{text[:19]}Z"


def coins(wei: int | str | None) -> str | None:
    if wei is None:
        return None
    whole, rest = divmod(int(wei), 10**18)
    return f"{whole}.{rest:018d}".rstrip("0").rstrip(".")


def counts(by_name: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(by_name.items()))


def money(total: dict[str, Any]) -> str:
    amount = f"{total['raw_amount']} units of" if total["amount"] is None else total["amount"]
    text = f"{'UNLIMITED' if total['is_unlimited'] else amount} {total['unit']}"
    return text if total["kind"] == "payment" else f"{text} ({total['kind']})"
