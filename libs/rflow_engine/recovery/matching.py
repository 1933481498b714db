"""Which found call is which waiting payment. These are pure."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from rflow_engine.recovery.holds import Holds, payers_of, trigger_block
from rflow_journal.found import FoundCall
from rflow_journal.runs import Run
from rflow_journal.sends import Send, SendOfWorkflow

_WHOLE_SECOND = timedelta(seconds=1)  # a block's time is rounded down

Match = tuple[SendOfWorkflow, FoundCall]


@dataclass(frozen=True)
class Clocks:
    restored_at: datetime | None
    trigger_times: Mapping[UUID, datetime]  # by run: of its trigger's block, where the number does not do
    runs: Mapping[UUID, Run]

    def came_after_trigger(self, call: FoundCall, send: Send) -> bool:
        """Whether the call is known to be no older than the run's trigger."""
        run = self.runs[send.run_id]
        block = trigger_block(run, send)
        if block is not None and call.block_number is not None:
            return call.block_number >= block
        triggered_at = self.trigger_times.get(run.id, run.triggered_at)
        # A chain's clock may be ahead of the journal's.
        is_since_restore = self.restored_at is not None and triggered_at >= self.restored_at
        return not is_since_restore and (call.time is None or triggered_at <= call.time + _WHOLE_SECOND)


def match(
    waiting: Sequence[SendOfWorkflow],
    holds: Holds,
    is_in_time: Callable[[FoundCall, Send], bool],
    barred: Collection[UUID],
) -> list[Match]:
    """Each payment that has an equal call, with the oldest such. Those calls are taken out of the open ones.

    `waiting` is in the order of triggers. `barred` are the transactions that cannot be adopted.
    """
    matches = []
    for send in waiting:
        cleared = holds.releases.get((send.lineage_id, send.step_key), 0)
        fitting = (
            call
            for call in holds.calls.equal_to(send)
            if call.seq > cleared
            and call.transaction_id not in barred
            and call.payer in payers_of(send)
            and is_in_time(call, send)
        )
        if call := next(fitting, None):
            holds.calls.take(call)
            matches.append((send, call))
    return matches


def partly_matched_proposals(matches: Sequence[Match], calls: Sequence[FoundCall]) -> set[UUID]:
    """The proposals in a queue that have a call which nothing matches. rflow must never execute one of those."""
    matched = Counter(call.transaction_id for _, call in matches)
    every = Counter(call.transaction_id for call in calls if call.block_number is None)
    return {each for each, count in every.items() if 0 < matched[each] < count}
