"""`workflow trigger`, which starts any workflow whose trigger may be started by hand."""

from collections.abc import Collection, Mapping
from dataclasses import InitVar, dataclass
from typing import Any
from uuid import UUID

from fastapi import Request
from pydantic import Field

from rflow_admin.calls import Call
from rflow_admin.changes.base import Change, ChangeReply, ChangeRequest, Context, Plan, Words, wrong_state
from rflow_admin.changes.results import TriggerResult
from rflow_admin.changes.submitting import submit
from rflow_admin.problems import ApiError, Code
from rflow_admin.queues import Queue
from rflow_admin.routes.params import NameInPath
from rflow_admin.triggers import keys
from rflow_admin.views.workflows import find_workflow
from rflow_admin.wire import REFUSALS, api_router
from rflow_engine.runs import settling
from rflow_engine.triggers.firings import Firing
from rflow_engine.workflows import definitions, pausing
from rflow_journal import caller_traces, runs, workflows
from rflow_journal.base import Connection, now
from rflow_journal.database import Database
from rflow_runtime import tracing
from rflow_runtime.secrets import conceal
from rflow_values.errors import BadValue
from rflow_values.times import time_text

router = api_router("workflows")


class TriggerRequest(ChangeRequest):
    input: Any = Field(default_factory=dict)
    """What the run sees as `trigger.input`."""
    key: Words | None = None
    """Marks a repeat. A workflow that sends needs one."""


@dataclass
class TriggerWorkflow(Change):
    action = "workflow.trigger"
    role = "starter"
    queue = Queue.TRIGGER

    workflow: str
    input: Any
    key: str | None
    caller_trace: InitVar[dict[str, str]]  # as a field, it would be audited and be part of the plan's id

    def __post_init__(self, caller_trace: dict[str, str]) -> None:
        super().__post_init__()
        self._caller_trace = caller_trace

    async def look_ahead(self, database: Database) -> None:
        async def revision_if_new(db: Connection, key: str) -> int | None:
            number = (await definitions.load(db)).number
            return None if await runs.claimed(db, self.workflow, [keys.identity_of(key)]) else number

        # Under that revision, a rival's runs have the same keys as ours, so the unique key stops one of us.
        self._new_under = await database.try_once(revision_if_new, self.key) if self.key else None

    async def plan(self, cx: Context) -> Plan:
        self.workflow_name = self.workflow
        state = await find_workflow(cx.db, cx.project, self.workflow)
        self._state = state
        workflow = cx.project.workflows.get(self.workflow)
        if workflow is None or not workflow.trigger.facts.starts_by_hand:
            raise wrong_state(f"{self.workflow} has no manual or cron trigger")
        self._identity = keys.identity_for(workflow, self.key, "Give it a key, with --key.")
        is_new = not self.key or self._new_under == cx.revision.number
        mistake = None
        try:
            self._input = workflow.typed_input(self.input)
        except BadValue as error:
            self._input = self.input
            mistake = ApiError(Code.INVALID_REQUEST, str(error))
        contents = [self._input, self.input]
        # A key that has a run never gets 422, which a backend takes to mean that nothing will be paid.
        self._earlier = (
            [] if is_new else await keys.earlier_runs(cx.db, self.workflow, self._identity, contents)
        )
        if self._earlier:
            return Plan(f"start nothing: this key already started {', '.join(map(str, self._earlier))}")
        if mistake:
            raise mistake
        if not await pausing.room_for_triggers(cx.db, state):
            cause = workflows.paused_by(state)
            code = Code.CIRCUIT_OPEN if cause == "circuit_breaker" else Code.WORKFLOW_PAUSED
            raise ApiError(code, f"{self.workflow} is paused by {cause}")
        warnings = ["this workflow sends transactions"] if workflow.sends else []
        return Plan(f"start {len(workflow.combinations)} run(s) of {self.workflow}", warnings)

    async def apply(self, cx: Context) -> TriggerResult:
        if self._earlier:
            return {"run_ids": self._earlier, "duplicate": True}
        trigger = {"input": self._input}
        if cx.project.workflows[self.workflow].timetable:
            trigger["scheduled_at"] = time_text(await now(cx.db))
        shown, live = conceal(trigger)
        firing = Firing(self._identity, shown, live_trigger=live, key=self.key, is_known_new=True)
        claims = await settling.fire(cx.db, cx.revision, self._state, [firing])
        await caller_traces.add(cx.db, claims.new, self._caller_trace)
        return {"run_ids": sorted(claims.new), "duplicate": False}

    def runs_concerned(self, result: Mapping[str, Any]) -> Collection[UUID]:
        return () if self._earlier else super().runs_concerned(result)  # a repeat has started nothing


@router.post("/workflows/{workflow}/trigger", responses=REFUSALS)
async def trigger(
    call: Call, workflow: NameInPath, http: Request, request: TriggerRequest | None = None
) -> ChangeReply:
    """Starts a manual or cron workflow. The result holds `run_ids`."""
    request = request or TriggerRequest()
    caller_trace = tracing.caller_of(http.headers, http.app.state.admin.settings.variables)
    return await submit(call, TriggerWorkflow(workflow, request.input, request.key, caller_trace), request)
