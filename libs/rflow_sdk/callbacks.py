"""Checking and reading a workflow's `callback`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rflow_sdk.errors import InvalidCallback
from rflow_sdk.operations import parse
from rflow_sdk.replies import ErrorView
from rflow_values import exact_json, signing


@dataclass(frozen=True)
class Callback:
    workflow: str
    key: str
    lineage_id: UUID
    matrix: dict[str, Any] | None
    run_id: UUID
    number: int
    """It counts from 1 for each lineage. A lower one than you have seen is stale."""
    status: str
    output: Any
    error: ErrorView | None
    paid: str
    final: bool


def verify_callback(body: bytes | str, headers: Mapping[str, str], secret: str | Sequence[str]) -> Callback:
    """The callback in a request's raw body. Raises InvalidCallback unless one of the secrets has signed it lately."""
    content = body.encode() if isinstance(body, str) else bytes(body)
    why: str | None = "no secret was given"
    for each in [secret] if isinstance(secret, str) else secret:
        if (why := signing.why_unsigned(signing.standard_signer(each.strip()), headers, content)) is None:
            return parse(Callback, exact_json.loads(content))
    raise InvalidCallback(why)
