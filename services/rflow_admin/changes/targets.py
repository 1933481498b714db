"""The things that changes act on: finding each, locking it, and the refusals that many changes share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar
from uuid import UUID

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import BulkResult, LeftOut
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.runs import find_run
from rflow_admin.views.workflows import find_workflow
from rflow_engine.lineages import step_keys
from rflow_engine.lineages.history import History, load_histories, load_history
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_journal import runs, workflows
from rflow_journal.runs import Run
from rflow_journal.statuses import UNFINISHED, RunStatus, SendStatus
from rflow_journal.workflows import WorkflowState
from rflow_values.errors import BadValue, declared

_Declared = TypeVar("_Declared")
MAX_RUNS = 10_000
_LISTED = 20


async def lock_workflow(cx: Context, name: str) -> WorkflowState:
    await workflows.lock(cx.db, [name])
    return await find_workflow(cx.db, cx.project, name)


@dataclass
class WorkflowChange(Change):
    workflow: str

    async def lock_workflow(self, cx: Context) -> WorkflowState:
        self.workflow_name = self.workflow
        return await lock_workflow(cx, self.workflow)


@dataclass
class RunChange(Change):
    run_id: UUID

    async def lock_run(self, cx: Context, *statuses: RunStatus) -> Run:
        self.run = await find_run(cx.db, self.run_id)
        self.history = await lock_for_repair(cx, self, self.run)
        if statuses:
            expect(self.run, *statuses)
        return self.run


@dataclass
class BulkChange(Change):
    """The same change for many runs. Those that it would be refused for are left out."""

    touches_many_runs = True
    statuses: ClassVar[Sequence[RunStatus]]

    workflow: str | None
    status: RunStatus | None

    @abstractmethod
    async def admit(self, cx: Context, run: Run, history: History) -> None:
        """Takes the run into the change, or raises ApiError."""

    async def sort_runs(self, cx: Context, verb: str) -> Plan:
        self.workflow_name = self.workflow
        if self.workflow:
            await lock_workflow(cx, self.workflow)
        if self.status and self.status not in self.statuses:
            raise wrong_state(
                f"only a run that is {' or '.join(self.statuses)} can be taken, not one that is {self.status}"
            )
        found = await runs.lock_in_status(
            cx.db, [self.status] if self.status else self.statuses, self.workflow, MAX_RUNS + 1
        )
        histories = await load_histories(cx.db, [run.lineage_id for run in found])
        self.taken = list[Run]()
        self.left_out = list[LeftOut]()
        for run in found[:MAX_RUNS]:
            try:
                refuse_in_flight(histories[run.lineage_id])
                await self.admit(cx, run, histories[run.lineage_id])
                self.taken.append(run)
            except ApiError as refusal:
                self.left_out.append({"run_id": run.id, "code": refusal.code, "detail": refusal.detail})
        warnings = [
            f"left out: {left['run_id']}: {left['code']}: {left['detail']}"
            for left in self.left_out[:_LISTED]
        ]
        if len(self.left_out) > _LISTED:
            warnings.append(f"{len(self.left_out) - _LISTED} more are left out; --json lists them all")
        if len(found) > MAX_RUNS:
            warnings.append(f"only the oldest {MAX_RUNS:,} are taken at a time. Run this again for the rest")
        what = f"{self.status} run(s)" if self.status else "run(s)"
        summary = f"{verb} {len(self.taken)} {what} of {self.workflow or 'every workflow'}"
        if not self.taken:
            raise wrong_state("; ".join([f"there is nothing to {verb}", *warnings]))
        return Plan(summary, warnings, self.result, essence=[run.id for run in self.taken])

    @property
    def result(self) -> BulkResult:
        return {
            "count": len(self.taken),
            "run_ids": [run.id for run in self.taken],
            "left_out": self.left_out,
        }


def expect(run: Run, *statuses: RunStatus) -> None:
    if run.status not in statuses:
        raise wrong_state(f"run {run.id} is {run.status}, not {' or '.join(statuses)}")


def expect_settled_and_newest(run: Run, history: History) -> None:
    """What retry, replay and rollback all need."""
    if run.pruned:
        raise ApiError(Code.NO_CHECKPOINT, f"retention has removed the checkpoints of run {run.id}")
    if run.id != history.newest.id:
        raise wrong_state(f"run {run.id} has been replayed. Its lineage's newest run is {history.newest.id}.")
    if run.status in (*UNFINISHED, RunStatus.SUPERSEDED, RunStatus.SKIPPED, RunStatus.ORPHANED):
        raise wrong_state(f"run {run.id} is {run.status}")


def ended_by_operator(cx: Context, run: Run, status: RunStatus) -> Ending:
    step_id = step_keys.step_id_of(run.progress["step"]) if run.progress else None
    return Ending(
        run, status, error_record(ErrorKind.OPERATOR, cx.reason or f"ended by {cx.actor.name}", step_id)
    )


def refuse_in_flight(history: History) -> None:
    for send in history.sends:
        if send.status == SendStatus.PENDING:
            where = f"step {send.step_key} of run {send.run_id} is in flight at nonce {send.nonce}"
            raise ApiError(Code.SEND_IN_FLIGHT, f"{where}. Only the chain can decide it.")


async def lock_for_repair(cx: Context, change: Change, run: Run) -> History:
    history = await load_history(cx.db, run, lock=True)
    change.workflow_name = run.workflow_name
    refuse_in_flight(history)
    return history


def find_declared(section: Mapping[str, _Declared], name: str, kind: str) -> _Declared:
    try:
        return declared(section, name, kind)
    except BadValue as error:
        raise ApiError(Code.NOT_FOUND, str(error)) from None
