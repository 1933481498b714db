"""`runs signal`, and what it shares with a post to a signal's URL."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import SignalResult
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.runs import find_run
from rflow_engine.lineages.account import LineageAccount, load_account
from rflow_engine.results import outcome
from rflow_journal import notify, run_transitions, runs, signals
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.signals import Signal
from rflow_journal.statuses import RESULTS
from rflow_project.models.action import AwaitedSignal
from rflow_project.models.project import Project
from rflow_runtime.secrets import conceal
from rflow_values import exact_json
from rflow_values.errors import suggest


async def admit(
    db: Connection, project: Project, account: LineageAccount, awaited: AwaitedSignal, body: Any
) -> Signal | None:
    """The signal to store, or None if it has come before. Raises if the lineage could never take it."""
    run = account.newest
    shown, live = conceal(body)
    signal = Signal(
        run.lineage_id, awaited.name, awaited.source, shown, live, exact_json.digest(live or shown)
    )
    if earlier := await signals.get(db, run.lineage_id, awaited.name, awaited.source):
        if earlier.digest != signal.digest:
            raise ApiError(Code.KEY_CONFLICT, f"the signal {awaited.name} came before, with another body")
        return None
    # A retry goes on under the steps that the file has now.
    current = project.workflows.get(run.workflow_name) if run.settled_at else None
    waits = account.workflow.signals | (current.signals if current else {})
    if awaited not in waits:
        if awaited.name in (other.name for other in waits):
            way = "at its signal_url" if awaited.source == "token" else "through the API"
            raise wrong_state(f"the signal {awaited.name} is taken only {way}")
        known = suggest(awaited.name, [other.name for other in waits])
        raise ApiError(Code.NOT_FOUND, f"{run.workflow_name} waits for no signal {awaited.name}. {known}")
    if any(done.step_key == waits[awaited] and done.outcome in RESULTS for done in account.record):
        raise wrong_state(f"the run has gone on without the signal {awaited.name}")
    if outcome.is_final(account):
        raise wrong_state(f"the run is {run.status} for good, and takes no signal")
    return signal


async def deliver(db: Connection, account: LineageAccount, signal: Signal | None) -> SignalResult:
    """Stores the signal, unless it is a repeat, and wakes the run. The caller holds the lineage's locks."""
    if signal:
        await signals.add(db, signal)
        await run_transitions.wake(db, [account.newest.id])
        await notify.send(db, Topic.RUNS)
    return {"run_id": account.newest.id, "duplicate": signal is None}


@dataclass
class SendSignal(Change):
    action = "runs.signal"
    role = "starter"
    touches_runs = True

    run_id: UUID
    name: str
    body: Any

    async def plan(self, cx: Context) -> Plan:
        run = await find_run(cx.db, self.run_id)
        self.workflow_name = run.workflow_name
        if cx.will_apply:
            await runs.lock_lineages(cx.db, [run.lineage_id])
            await cx.note_runs_locked()
        self._account = await load_account(cx.db, run)
        self._signal = await admit(
            cx.db, cx.project, self._account, AwaitedSignal(self.name, "token"), self.body
        )
        if self._signal is None:
            return Plan(f"do nothing: the signal {self.name} came before, with this body")
        warnings = ["the steps after its wait may SEND transactions"] if self._account.workflow.sends else []
        return Plan(
            f"give the signal {self.name} to run {self._account.newest.id} of {run.workflow_name}", warnings
        )

    async def apply(self, cx: Context) -> SignalResult:
        return await deliver(cx.db, self._account, self._signal)
