"""What is sent, and what a channel makes of it."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal

# It stops at the brackets of a masked link, whose text could hide where it leads.
LINK = re.compile(r"https?://[^\s<>\[\]()`|*@\\]+")
Settings = Mapping[str, Any]  # a channel's keys in the project file, with secrets resolved


@dataclass(frozen=True)
class Alert:
    kind: str
    subject: str
    state: Literal["firing", "resolved"]
    severity: str
    message: str
    key: str  # the same for an incident's alert and its recovery, and for every retry

    @property
    def text(self) -> str:
        return f"[{'resolved' if self.state == 'resolved' else self.severity}] {self.subject}: {self.message}"


@dataclass(frozen=True)
class Request:
    url: str = field(repr=False)
    body: bytes = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @classmethod
    def of_json(
        cls, url: str, body: Mapping[str, Any], headers: Mapping[str, str] | None = None
    ) -> "Request":
        return cls(url, json.dumps(body).encode(), {"Content-Type": "application/json", **(headers or {})})


def endpoint(settings: Settings, default: str, path: str) -> str:
    return str(settings.get("base_url", default)).rstrip("/") + path


def fit(text: str, limit: int, escape: Callable[[str], str] = str, *, spares_links: bool = False) -> str:
    """Escaped, and cut between characters. It counts UTF-16 units, the strictest of the vendors' measures."""
    clean = text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\0")
    clean = clean[: limit + 1]
    spared = {place for link in LINK.finditer(clean) for place in range(*link.span())} if spares_links else ()
    pieces = [char if place in spared else escape(char) for place, char in enumerate(clean)]
    sizes = list(accumulate(len(piece.encode("utf-16-le")) // 2 for piece in pieces))
    if not sizes or sizes[-1] <= limit:
        return "".join(pieces)
    return "".join(pieces[: bisect_left(sizes, limit)]) + "…"
