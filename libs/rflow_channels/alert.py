"""What is sent, and what a channel makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Settings = Mapping[str, Any]  # a channel's keys in the project file, with secrets resolved


@dataclass(frozen=True)
class Alert:
    kind: str
    subject: str
    state: Literal["firing", "resolved"]
    severity: str
    message: str
    key: str  # the same for an incident's alert and its recovery, and for every retry


@dataclass(frozen=True)
class Request:
    url: str = field(repr=False)
    body: bytes = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
