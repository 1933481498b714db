"""Keeps the records of large runs while they are parked, so that the next lease reads only what is new.

Without it a for_each would read every item again each time that it parks. Nothing depends on it: whatever does not
follow on from the journal is dropped.
"""

from collections.abc import Collection
from uuid import UUID

from rflow_executor.runner.records import LineageRecords
from rflow_journal import sends, steps
from rflow_journal.base import Connection
from rflow_journal.runs import Run

_WORTH_KEEPING = 50  # attempts and items. Smaller runs are read faster together
_MOST_KEPT = 100_000


class ParkedRuns:
    def __init__(self) -> None:
        self._kept: dict[UUID, tuple[Run, LineageRecords]] = {}  # oldest first
        self._size = 0

    def keep(self, run: Run, records: LineageRecords) -> None:
        """Takes the records of a run that is being parked."""
        if records.size < _WORTH_KEEPING:
            return
        self.take([run.id])
        self._kept[run.id] = (run, records)
        self._size += records.size
        while self._size > _MOST_KEPT and len(self._kept) > 1:
            self.take([next(iter(self._kept))])

    def take(self, run_ids: Collection[UUID]) -> dict[UUID, tuple[Run, LineageRecords]]:
        """What is kept of these runs, each as it was last leased. It is the caller's from here on."""
        taken = {run_id: self._kept.pop(run_id) for run_id in run_ids if run_id in self._kept}
        self._size -= sum(records.size for _, records in taken.values())
        return taken


async def bring_up_to_date(db: Connection, run: Run, records: LineageRecords) -> bool:
    """Whether the records could be carried on, after adding what has happened since they were kept."""
    last = records.last_attempt
    if last is None or last.life != run.life or (attempts := await steps.after(db, last)) is None:
        return False
    known = records.sends
    made = await sends.changed_in_lineage(db, run.lineage_id, known.newest_seq, known.unsettled)
    if any(map(known.is_contradicted_by, made)) or not known.unsettled <= {send.id for send in made}:
        return False
    records.note(attempts, made)
    return True
