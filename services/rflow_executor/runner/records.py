"""What an executor knows of a run and its lineage. Looking anything up costs the same however much it has done."""

from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from rflow_engine.lineages import step_keys
from rflow_engine.lineages.rollback_plan import Undo
from rflow_engine.runs.scope import live_output
from rflow_journal import sends
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.counters import Addition
from rflow_journal.sends import Send
from rflow_journal.statuses import RESULTS
from rflow_journal.steps import NewAttempt
from rflow_journal.waits import Wait
from rflow_project.models.project import Project


class LineageSends:
    """A lineage's sends: whole while their steps have no result, and summed up after that."""

    def __init__(self) -> None:
        self.newest_seq = -1
        self.in_doubt: dict[UUID, str] = {}  # with each one's key
        self.unsettled: set[UUID] = set()  # those that may change with no reorg
        self.paid: dict[tuple[str, int], Send] = {}  # one for each step and revision
        # By item, the address of each member of a pool that has paid, with that pool's name.
        self.members: dict[str | None, dict[str, str]] = {}
        self.blocks: dict[int, tuple[int, int]] = {}  # the lowest and the highest, by chain
        self._by_key: dict[str, dict[UUID, Send]] = {}
        self._undone: dict[UUID, tuple[object, ...]] = {}

    def of(self, key: str) -> Sequence[Send]:
        """The sends under a key that has no result, oldest first."""
        return list(self._by_key.get(key, {}).values())

    def mined(self, key: str) -> Send | None:
        """The send that has paid for a key with no result, or may have."""
        return (
            next(filter(sends.may_have_paid, reversed(self.of(key))), None) if key in self._by_key else None
        )

    def is_contradicted_by(self, send: Send) -> bool:
        """Whether a reorg or an operator has taken back something of this send that went into the sums."""
        if send.was_undone:
            return self._undone.get(send.id) != _outcome(send)
        known = self._by_key.get(send.step_key, {}).get(send.id)
        return known is not None and sends.may_have_paid(known) and not sends.may_have_paid(send)

    def note(self, send: Send, *, has_result: bool) -> None:
        """Takes a send that is new or has changed."""
        self.newest_seq = max(self.newest_seq, send.seq)
        self.in_doubt.pop(send.id, None)
        self.unsettled.discard(send.id)
        if sends.is_in_doubt(send):
            self.in_doubt[send.id] = send.step_key
        if not (sends.is_void(send) or sends.took_effect(send)):
            self.unsettled.add(send.id)
        if sends.may_have_paid(send) and not send.is_top_up:
            self.paid[step_keys.step_id_of(send.step_key), send.revision] = send
            if send.pool:
                self.members.setdefault(step_keys.item_of(send.step_key), {}).setdefault(
                    send.sender, send.signer
                )
        if number := send.block_number:
            lowest, highest = self.blocks.get(send.chain_id, (number, number))
            self.blocks[send.chain_id] = (min(lowest, number), max(highest, number))
        if send.was_undone:
            self._undone[send.id] = _outcome(send)
        if not has_result:
            self._by_key.setdefault(send.step_key, {})[send.id] = send

    def forget(self, key: str) -> None:
        self._by_key.pop(key, None)


def _outcome(send: Send) -> tuple[object, ...]:
    return (send.status, send.block_hash, send.effect, send.decided_at)


@dataclass
class PlannedRollback:
    rollback_id: int
    undos: deque[Undo]  # those that are left
    projects: dict[int, Project]  # by the revision that each was made under


@dataclass(slots=True)
class LineageRecords:
    """What the journal held when the run was leased, and the attempts that it has recorded since."""

    outputs: dict[str, Any] = field(default_factory=dict)  # by key
    last_attempt: NewAttempt | None = None
    size: int = 0  # its attempts, and the items of its lists
    list_revisions: dict[str, int] = field(default_factory=dict)  # by for_each: under which its `if` held
    delayed_to: dict[str, int] = field(
        default_factory=dict
    )  # by network, the block that a delay has waited for
    sends: LineageSends = field(default_factory=LineageSends)
    approvals: Sequence[ApprovalRequest] = ()
    starters: Collection[str] = ()  # known only where there are approvals
    waits: Sequence[Wait] = ()
    given_back: list[Addition] = field(default_factory=list)  # to counters, and not yet added again
    rollback: PlannedRollback | None = None
    # After a restore, a send that has no nonce may have been made all the same.
    is_recovering: bool = False
    held_keys: Collection[str] = ()

    @property
    def next_number(self) -> int:
        return self.last_attempt.number + 1 if self.last_attempt else 1

    def note_attempt(self, attempt: NewAttempt) -> None:
        self.last_attempt = attempt
        self.size += 1
        if attempt.outcome in RESULTS:
            self.outputs[attempt.step_key] = live_output(attempt)
            self.sends.forget(attempt.step_key)
            if attempt.action == "delay" and attempt.output and attempt.output.get("block_number"):
                self.delayed_to[attempt.output["network"]] = attempt.output["block_number"]
            if attempt.action == step_keys.FOR_EACH and isinstance(attempt.output, dict):
                self.size += len(attempt.output["items"])
                self.list_revisions[step_keys.step_id_of(attempt.step_key)] = attempt.revision

    def note(self, attempts: Iterable[NewAttempt], made: Iterable[Send]) -> None:
        """Takes attempts that follow those it has, and sends that are new or have changed."""
        for attempt in attempts:
            self.note_attempt(attempt)
        for send in made:
            self.sends.note(send, has_result=send.step_key in self.outputs)
