"""One firing of a trigger, and the key that makes it count once."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from rflow_chain.abi.params import Undecodable
from rflow_chain.records import Log
from rflow_engine.triggers.sources import LogSource
from rflow_journal.documents import ErrorRecord
from rflow_journal.runs import MATRIX_MARK
from rflow_journal.source_logs import WatchedLog
from rflow_journal.statuses import RunStatus
from rflow_project.expressions import templates, values
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue
from rflow_values.withheld import LiveCopy

_LONGEST_KEY_PART = 200


@dataclass(slots=True)
class Verdict:
    """What becomes of a firing for one combination of the matrix."""

    matrix: dict[str, Any]
    concurrency_key: str | None
    ends_as: RunStatus | None = None  # for a run that is made only to be ended
    error: ErrorRecord | None = None


@dataclass(slots=True)
class Firing:
    identity: str
    trigger: dict[str, Any]
    undecodable: str | None = None
    happened_at: datetime | None = None  # if earlier than now
    combinations: Sequence[dict[str, Any]] | None = None  # if not the whole matrix
    source_log: WatchedLog | None = None  # for a log that a reorg could still take away
    stale_at: datetime | None = None  # when it passes max_age
    verdicts: list[Verdict] | None = None  # if it was judged before its claim
    live_trigger: LiveCopy | None = (
        None  # if `trigger` is redacted. Keys are made from that, so they hold no secret
    )
    key: str | None = None  # as its request gave it
    is_known_new: bool = False  # then only the unique key stands between it and a second run
    held_for: ErrorRecord | None = None  # why its run is a dead letter from its claim on
    twin: str | None = None  # another identity of the same happening, which an earlier file may have claimed


def key_part(value: Any) -> str:
    """Any value, as text that is safe inside a trigger key. It is stored, so its form must never change."""
    text = quote(values.identity(value), safe=":,", errors="surrogatepass")
    return text if len(text) <= _LONGEST_KEY_PART else f"sha256={hashlib.sha256(text.encode()).hexdigest()}"


def trigger_key(identity: str, matrix: dict[str, Any]) -> str:
    """The key of the run for one combination of the matrix. It is stored, so its form must never change."""
    return f"{identity}{MATRIX_MARK}{key_part(matrix)}" if matrix else identity


def block_firing(chain_id: int, network: str, number: int, combinations: Sequence[dict[str, Any]]) -> Firing:
    """The firing of a trigger that counts blocks."""
    return Firing(
        f"{chain_id}:block:{number}", {"network": network, "block_number": number}, combinations=combinations
    )


def log_firing(
    identity: str, log: Log, sources: Sequence[tuple[LogSource, list[dict[str, Any]]]]
) -> Firing | None:
    """The firing of a log for the combinations whose source hears it, or None if none does."""
    if not (hearers := [pair for pair in sources if pair[0].hears(log)]):
        return None
    source = hearers[0][0]
    arguments = None
    failure = None
    try:
        arguments = source.event.decode(log.topics, log.data)
    except Undecodable as error:
        failure = str(error)
    return Firing(
        identity,
        source.describe(log, arguments),
        failure,
        combinations=[matrix for _, own in hearers for matrix in own],
    )


def passes_filter(workflow: Workflow, scope: dict[str, Any]) -> bool:
    """Whether the trigger's `where` holds."""
    try:
        return workflow.trigger.condition is True or templates.holds(workflow.trigger.condition, scope)
    except BadValue as error:
        raise BadValue(f"where: {error}") from None
