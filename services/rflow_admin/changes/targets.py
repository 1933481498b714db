"""The things that changes act on: finding each, locking it, and the refusals that many changes share."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar
from uuid import UUID

from rflow_admin.changes.base import Change, Context, wrong_state
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.cursors import list_cursors
from rflow_admin.views.runs import find_run
from rflow_admin.views.workflows import find_workflow
from rflow_engine.lineages import step_keys
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.lineages.entries import State
from rflow_engine.runs.endings import Ending
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends.calls import calls_in
from rflow_engine.sends.proposals import OWNERS_CAN_EXECUTE
from rflow_journal import held_work, runs, tallies, workflows
from rflow_journal.documents import DecodedCall
from rflow_journal.listings import Window
from rflow_journal.runs import Run
from rflow_journal.statuses import UNFINISHED, Carriage, RunStatus
from rflow_journal.workflows import WorkflowState
from rflow_values.errors import BadValue, declared

_Declared = TypeVar("_Declared")


async def lock_workflow(cx: Context, name: str) -> WorkflowState:
    if cx.will_apply:
        await workflows.lock(cx.db, [name])
    return await find_workflow(cx.db, cx.project, name)


@dataclass
class WorkflowChange(Change):
    workflow: str

    async def lock_workflow(self, cx: Context) -> WorkflowState:
        self.workflow_name = self.workflow
        return await lock_workflow(cx, self.workflow)


class Release(WorkflowChange):
    """A change that lets a workflow go on."""

    async def calls_concerned(self, cx: Context) -> Mapping[str, Sequence[DecodedCall]]:
        cleared = await held_work.cleared_calls(cx.db, self.workflow)
        self.known_totals += [total for _, totals in cleared for total in totals]
        queued = await held_work.queued_calls(cx.db, workflow=self.workflow)
        return {"this lets go": queued + [call for subject, _ in cleared for call in calls_in(subject)]}

    async def describe_backlog(self, cx: Context) -> list[str]:
        counts = (await tallies.by_workflow(cx.db)).get(self.workflow, Counter())
        lines = (
            [f"{counts[RunStatus.QUEUED]:,} queued run(s) go on, and may send more"]
            if counts[RunStatus.QUEUED]
            else []
        )
        for cursor in (await list_cursors(cx.db, cx.project, Window(1000, workflow=self.workflow))).items:
            if cursor.lag and cursor.block is not None:
                span = f"--from-block {cursor.block + 1} --to-block {cursor.block + cursor.lag}"
                span += f" --network {cursor.network}"
                lines.append(
                    f"each trigger in {cursor.lag:,} unread block(s) of {cursor.network} starts a run. "
                    f"`rflowctl rehearse {self.workflow} {span}` shows what those would send"
                )
        return lines


@dataclass
class RunChange(Change):
    touches_runs = True
    # Whether it also applies to a run whose payment waits for a Safe's owners.
    takes_proposals: ClassVar[bool] = False

    run_id: UUID

    async def lock_run(self, cx: Context, *statuses: RunStatus) -> Run:
        self.run = await find_run(cx.db, self.run_id)
        self.account = await lock_for_repair(cx, self, self.run, takes_proposals=self.takes_proposals)
        if statuses:
            expect(self.run, *statuses)
        return self.run

    def runs_concerned(self, result: Mapping[str, Any]) -> Collection[UUID]:
        return {self.run_id, *super().runs_concerned(result)}


def expect(run: Run, *statuses: RunStatus) -> None:
    if run.status not in statuses:
        raise wrong_state(f"run {run.id} is {run.status}, not {' or '.join(statuses)}")


def expect_newest(run: Run, account: LineageAccount) -> None:
    if run.id != account.newest.id:
        raise wrong_state(f"run {run.id} has been replayed. Its lineage's newest run is {account.newest.id}.")


def expect_repairable(run: Run, account: LineageAccount, *, even_if_orphaned: bool = False) -> None:
    """Raises unless the run is what retry, replay and rollback all need: settled, newest and not closed."""
    if run.pruned:
        raise ApiError(Code.NO_CHECKPOINT, f"retention has removed the checkpoints of run {run.id}")
    expect_newest(run, account)
    if closure := account.closure:
        raise wrong_state(f"run {run.id} was closed by {closure.actor}: {closure.reason}")
    if run.status in (*UNFINISHED, RunStatus.SUPERSEDED, RunStatus.SKIPPED) or (
        run.status == RunStatus.ORPHANED and not even_if_orphaned
    ):
        raise wrong_state(f"run {run.id} is {run.status}")


def ended_by_operator(cx: Context, run: Run, status: RunStatus) -> Ending:
    step_id = step_keys.step_id_of(run.progress["step"]) if run.progress else None
    return Ending(
        run, status, error_record(ErrorKind.OPERATOR, cx.reason or f"ended by {cx.actor.name}", step_id)
    )


def refuse_in_flight(account: LineageAccount, *, takes_proposals: bool = False) -> None:
    for entry in account.in_state(State.IN_FLIGHT):
        send = entry.send
        assert send is not None
        if send.carriage != Carriage.PROPOSAL:
            at = "" if send.carriage else f" at nonce {send.nonce}"
            where = f"step {entry.key} of run {send.run_id} is in flight{at}"
            raise ApiError(Code.SEND_IN_FLIGHT, f"{where}. Only the chain can decide it.")
        if not takes_proposals:
            way_out = (
                "Its rejection waits for them."
                if send.cancel
                else "Cancel that run by itself to propose a rejection."
            )
            where = f"step {entry.key} of run {send.run_id} is proposed, and {OWNERS_CAN_EXECUTE} it"
            raise ApiError(Code.SEND_IN_FLIGHT, f"{where}. {way_out}")


async def lock_for_repair(
    cx: Context, change: Change, run: Run, *, takes_proposals: bool = False
) -> LineageAccount:
    if cx.will_apply:
        await runs.lock_lineages(cx.db, [run.lineage_id])
        await cx.note_runs_locked()
    account = await load_account(cx.db, run)
    change.workflow_name = run.workflow_name
    refuse_in_flight(account, takes_proposals=takes_proposals)
    return account


def find_declared(section: Mapping[str, _Declared], name: str, kind: str) -> _Declared:
    try:
        return declared(section, name, kind)
    except BadValue as error:
        raise ApiError(Code.NOT_FOUND, str(error)) from None
