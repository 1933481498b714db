"""The same change for many runs. Those that it would be refused for are left out."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar
from uuid import UUID

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import BulkResult, LeftOut
from rflow_admin.changes.targets import refuse_in_flight
from rflow_admin.problems import ApiError
from rflow_admin.queues import Queue
from rflow_admin.views.workflows import find_workflow
from rflow_engine.lineages.account import LineageAccount, load_accounts
from rflow_journal import runs
from rflow_journal.runs import RunVersion
from rflow_journal.statuses import RunStatus
from rflow_values.time_share import TimeShare

_Taken = TypeVar("_Taken")

MAX_RUNS = 10_000
_LISTED = 20
# Each set is read and written with a few statements, and is small enough not to hold up the event loop.
_SET = 500


@dataclass
class BulkChange(Change, Generic[_Taken]):
    queue = Queue.BULK_APPLY
    touches_runs = True
    statuses: ClassVar[Sequence[RunStatus]]

    workflow: str | None
    status: RunStatus | None
    error_kind: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.taken: list[_Taken] = []
        # A second attempt works out only what has changed, since others wait for it.
        self._known: dict[RunVersion, _Taken | ApiError] = {}
        self._known_under: int | None = None

    @abstractmethod
    def admit(self, cx: Context, account: LineageAccount) -> _Taken:
        """What the change needs of the lineage's newest run, or an ApiError is raised to leave that out."""

    @abstractmethod
    async def apply_to(self, cx: Context, taken: Sequence[_Taken]) -> None:
        """Changes one set of the runs."""

    async def read_for(self, cx: Context, accounts: Collection[LineageAccount]) -> None:
        """Reads what `admit` will need for one set of lineages."""

    async def only(self, cx: Context) -> Collection[UUID] | None:
        """The ids of the runs to choose from, if not all."""
        return None

    async def apply(self, cx: Context) -> BulkResult:
        for start in range(0, len(self.taken), _SET):
            await self.apply_to(cx, self.taken[start : start + _SET])
        return self._result

    async def sort_runs(self, cx: Context, verb: str) -> Plan:
        self.workflow_name = self.workflow
        if self.workflow:
            await find_workflow(cx.db, cx.project, self.workflow)
        if self.status and self.status not in self.statuses:
            raise wrong_state(
                f"only a run that is {' or '.join(self.statuses)} can be taken, not one that is {self.status}"
            )
        statuses = [self.status] if self.status else self.statuses
        # One more than the limit shows that there are more.
        found = await runs.versions_in_status(
            cx.db, statuses, self.workflow, MAX_RUNS + 1, await self.only(cx), self.error_kind
        )
        if cx.will_apply:
            await runs.lock_for_bulk_change(cx.db, [run.id for run in found[:MAX_RUNS]])
            await cx.note_runs_locked()
        await self._sort(cx, found[:MAX_RUNS])

        if not self.workflow and len(names := await runs.workflow_names(cx.db, self._result["run_ids"])) == 1:
            self.workflow_name = names[0]
        left_out = self._result["left_out"]
        warnings = [
            f"left out: {left['run_id']}: {left['code']}: {left['detail']}" for left in left_out[:_LISTED]
        ]
        if len(left_out) > _LISTED:
            warnings.append(f"{len(left_out) - _LISTED} more are left out; --json lists them all")
        if len(found) > MAX_RUNS:
            warnings.append(f"only the oldest {MAX_RUNS:,} are taken at a time. Run this again for the rest")
        what = f"{self.status} run(s)" if self.status else "run(s)"
        what += f" of kind {self.error_kind}" if self.error_kind else ""
        summary = f"{verb} {len(self.taken)} {what} of {self.workflow or 'every workflow'}"
        if not self.taken:
            raise wrong_state("; ".join([f"there is nothing to {verb}", *warnings]))
        return Plan(summary, warnings, self._result, essence=[self._result["run_ids"], cx.revision.number])

    async def _sort(self, cx: Context, found: Sequence[RunVersion]) -> None:
        if self._known_under != cx.revision.number or cx.older_services:
            self._known = {}
            self._known_under = cx.revision.number
        unknown = [run for run in found if run not in self._known]
        share = TimeShare(rest=0.1)  # others also get their turns while each set is read
        for start in range(0, len(unknown), _SET):
            part = unknown[start : start + _SET]
            accounts = await load_accounts(cx.db, [run.lineage_id for run in part])
            await self.read_for(cx, accounts.values())
            async for run in share.each(part):
                try:
                    refuse_in_flight(accounts[run.lineage_id])
                    self._known[run] = self.admit(cx, accounts[run.lineage_id])
                except ApiError as refusal:
                    # A copy, since the raised one's traceback would keep every account in memory.
                    self._known[run] = ApiError(refusal.code, refusal.detail)

        self.taken = []
        run_ids = []
        left_out: list[LeftOut] = []
        for run in found:
            if isinstance(known := self._known[run], ApiError):
                left_out.append({"run_id": run.id, "code": known.code, "detail": known.detail})
            else:
                self.taken.append(known)
                run_ids.append(run.id)
        self._result = BulkResult(count=len(run_ids), run_ids=run_ids, left_out=left_out)
