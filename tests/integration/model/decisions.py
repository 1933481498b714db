"""What operators and approvers have asked for, and what rflow has told them."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Promise:
    """What an applied plan said. It holds until the next repair, edit or reorg."""

    may_send: set = field(default_factory=set)  # step numbers
    recorded: set = field(default_factory=set)
    compensate: set | None = None  # jobs


@dataclass
class Lineage:
    """One subject, as the API has shown it."""

    run: dict | None = None  # its newest
    run_ids: set = field(default_factory=set)
    promise: Promise | None = None
    steps_when_completed: set | None = None  # once it has completed with a payment
    has_completed: bool = False
    settled_since: int | None = None  # the first time that it was settled after its newest effect
    was_rolled_back_by_hand: bool = False
    is_partly_undone: bool = False
    may_undo_without_cause: bool = False
    met_reorg: bool = False
    is_told: bool = False  # an operator has repaired it after a plan showed its flag
    is_closed: bool = False
    is_signalled: bool = False
    callbacks: list = field(default_factory=list)
    approved: set = field(default_factory=set)  # step numbers
    rejected: set = field(default_factory=set)

    @property
    def status(self):
        return self.run and self.run["status"]


@dataclass
class Decisions:
    lineages: dict = field(default_factory=lambda: defaultdict(Lineage))  # by subject
    votes: dict = field(default_factory=lambda: defaultdict(set))  # by approval
    audit: list = field(default_factory=list)  # the action of each change that was applied
    # The places that had been taken when an address was frozen or a workflow paused.
    frozen_at: dict = field(default_factory=dict)  # by address
    paused_at: dict = field(default_factory=dict)  # by flow and generation
