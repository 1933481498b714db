"""Every legal change of a run's status and of a send's.

The transitions refuse any other, and `make docs` draws these in docs/states.md.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from rflow_journal.statuses import PARKED, UNFINISHED, RunStatus, SendStatus

Status = TypeVar("Status", RunStatus, SendStatus)


class Cause(StrEnum):
    WORK = "the workflow's own course"
    OPERATOR = "an operator"
    REORG = "a reorg"


@dataclass(frozen=True)
class Move(Generic[Status]):
    name: str
    cause: Cause
    sources: frozenset[Status]
    targets: frozenset[Status]

    def check(self, before: Status, after: Status) -> None:
        if before not in self.sources or after not in self.targets:
            raise IllegalMove(f'"{self.name}" cannot go from {before} to {after}')


class IllegalMove(Exception):
    """A fault in rflow itself. The transaction that tried the move is rolled back."""


def _run(name: str, cause: Cause, sources: Iterable[str], targets: Iterable[str]) -> Move[RunStatus]:
    return Move(name, cause, frozenset(map(RunStatus, sources)), frozenset(map(RunStatus, targets)))


def _send(name: str, cause: Cause, sources: Iterable[str], targets: Iterable[str]) -> Move[SendStatus]:
    return Move(name, cause, frozenset(map(SendStatus, sources)), frozenset(map(SendStatus, targets)))


_GOING_FORWARD = UNFINISHED - {RunStatus.ROLLING_BACK}
_FAILED = ["failed", "dead_letter"]

# A run begins as queued. It stays rolling_back while it is leased and parked for its compensations.
END_AT_CLAIM = _run("end at the claim", Cause.WORK, ["queued"], ["skipped", "dead_letter"])
LEASE = _run("lease", Cause.WORK, _GOING_FORWARD, ["running"])
PARK = _run("park", Cause.WORK, ["running"], ["queued", *PARKED])
FINISH = _run("finish", Cause.WORK, ["running"], ["completed", *_FAILED])
SUPERSEDE = _run("supersede", Cause.WORK, _GOING_FORWARD, ["superseded"])
ROLL_BACK_FAILURE = _run("fail into a rollback", Cause.WORK, ["running"], ["rolling_back"])
FINISH_ROLLBACK = _run(
    "finish a rollback", Cause.WORK, ["rolling_back"], ["rolled_back", "rollback_failed", "dead_letter"]
)

CANCEL = _run("cancel", Cause.OPERATOR, UNFINISHED, ["cancelled"])
CANCEL_WAIT = _run("cancel a wait", Cause.OPERATOR, ["waiting_event"], ["failed"])
RETRY = _run("retry", Cause.OPERATOR, _FAILED, ["queued"])
SKIP_ON_RETRY = _run("retry an event that fails `where`", Cause.OPERATOR, _FAILED, ["skipped"])
DISMISS = _run("dismiss", Cause.OPERATOR, ["dead_letter"], ["failed"])
ROLL_BACK = _run(
    "roll back",
    Cause.OPERATOR,
    ["completed", *_FAILED, "cancelled", "rollback_failed", "orphaned"],
    ["rolling_back"],
)

ORPHAN = _run("orphan", Cause.REORG, [*_GOING_FORWARD, "completed", *_FAILED, "superseded"], ["orphaned"])
START_OVER = _run(
    "start over", Cause.REORG, [*_GOING_FORWARD, "completed", *_FAILED, "orphaned", "superseded"], ["queued"]
)
CALL_OFF_ROLLBACK = _run("call a rollback off", Cause.REORG, ["rolling_back"], ["queued"])
ROLL_BACK_REORG = _run(
    "roll back for a lost log",
    Cause.REORG,
    [*_GOING_FORWARD, "completed", *_FAILED, "cancelled", "skipped", "orphaned"],
    ["rolling_back"],
)

# A send begins as queued, and one that is still queued when its run is leased or ends is deleted.
REFUSE = _send("refuse", Cause.WORK, ["queued"], ["refused"])
TAKE_NONCE = _send("take a nonce", Cause.WORK, ["queued"], ["pending"])
DECIDE = _send("decide", Cause.WORK, ["pending"], ["confirmed", "reverted", "replaced"])
UNDO = _send("undo, unless it is final", Cause.REORG, DECIDE.targets, ["pending"])

RUN_MOVES = (
    *(END_AT_CLAIM, LEASE, PARK, FINISH, SUPERSEDE, ROLL_BACK_FAILURE, FINISH_ROLLBACK),
    *(CANCEL, CANCEL_WAIT, RETRY, SKIP_ON_RETRY, DISMISS, ROLL_BACK),
    *(ORPHAN, START_OVER, CALL_OFF_ROLLBACK, ROLL_BACK_REORG),
)
SEND_MOVES = (REFUSE, TAKE_NONCE, DECIDE, UNDO)


def pairs(moves: Iterable[Move[Status]]) -> frozenset[tuple[Status, Status]]:
    """Each status before, with each status after, that these moves allow."""
    return frozenset((before, after) for move in moves for before in move.sources for after in move.targets)
