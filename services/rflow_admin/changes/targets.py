"""The things that changes act on: finding each, locking it, and the refusals that many changes share."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from rflow_admin.changes.base import Change, Context, wrong_state
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.runs import find_run
from rflow_journal import runs, sends, workflows
from rflow_journal.runs import Run, RunStatus
from rflow_journal.sends import Send, SendStatus
from rflow_journal.workflows import WorkflowState
from rflow_values.errors import suggest


@dataclass
class WorkflowChange(Change):
    workflow: str

    async def lock_workflow(self, cx: Context) -> WorkflowState:
        self.workflow_name = self.workflow
        if state := (await workflows.lock(cx.db, [self.workflow])).get(self.workflow):
            return state
        raise ApiError(
            Code.NOT_FOUND,
            f"there is no workflow {self.workflow}. {suggest(self.workflow, cx.project.workflows)}",
        )


@dataclass(frozen=True)
class Lineage:
    run: Run  # the one that was named
    runs: Sequence[Run]
    sends: Sequence[Send]

    def expect(self, *statuses: RunStatus) -> None:
        if self.run.status not in statuses:
            raise wrong_state(f"run {self.run.id} is {self.run.status}, not {' or '.join(statuses)}")


async def lock_lineages(cx: Context, named: Sequence[Run]) -> list[Lineage]:
    ids = {run.lineage_id for run in named}
    members: dict[UUID, list[Run]] = {}
    for run in await runs.of_lineages(cx.db, ids, lock=True):
        members.setdefault(run.lineage_id, []).append(run)
    made = await sends.of_lineages(cx.db, ids)
    return [Lineage(run, members[run.lineage_id], made[run.lineage_id]) for run in named]


def refuse_in_flight(lineage: Lineage) -> None:
    for send in lineage.sends:
        if send.status == SendStatus.PENDING:
            where = f"step {send.step_key} of run {send.run_id} is in flight at nonce {send.nonce}"
            raise ApiError(Code.SEND_IN_FLIGHT, f"{where}. Only the chain can decide it.")


async def lock_for_repair(cx: Context, change: Change, run_id: UUID) -> Lineage:
    (lineage,) = await lock_lineages(cx, [await find_run(cx.db, run_id)])
    change.workflow_name = lineage.run.workflow_name
    refuse_in_flight(lineage)
    return lineage
