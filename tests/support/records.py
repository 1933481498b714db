"""Journal records made in memory, for testing decisions without a database."""

from dataclasses import fields, replace
from datetime import UTC, datetime
from uuid import UUID, uuid4

from rflow_engine.lineages.account import LineageAccount
from rflow_engine.lineages.history import History
from rflow_journal.approvals import ApprovalRequest
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.statuses import ApprovalStatus, Outcome, RollbackCause, RunStatus, SendStatus
from rflow_journal.steps import StepAttempt
from rflow_project.models.workflows import Workflow
from tests.support.projects import parse

NOW = datetime(2030, 1, 1, tzinfo=UTC)
RUN_ID = UUID(int=1)
_WHERE = {"run_id": RUN_ID, "revision": 1, "steps_revision": 1, "defined_as": "job"}


def _record(kind, **values):
    """Whatever a test leaves out is None, so a decision that read it would show."""
    return kind(**dict.fromkeys(field.name for field in fields(kind)) | values)


def workflow(steps):
    return Workflow.model_validate({"trigger": "manual", "steps": parse(steps)})


def run(status="completed", **values):
    usual = {"id": RUN_ID, "life": 1, "revision": 1, "defined_as": "job"}
    return _record(Run, status=RunStatus(status), **usual | values)


def send(step_key="pay", status="confirmed", **values):
    usual = {"id": uuid4(), "nonce": None if status in ("queued", "refused") else 0, "data": b"", **_WHERE}
    return _record(Send, step_key=step_key, status=SendStatus(status), **usual | values)


def attempt(step_key, outcome="completed", action="send_transaction", **values):
    usual = {"life": 1, "finished_at": NOW, **_WHERE}
    return _record(StepAttempt, step_key=step_key, outcome=Outcome(outcome), action=action, **usual | values)


def call(step_key, outcome="completed", **values):
    return attempt(step_key, outcome, "http_call", **values)


def approval(step_key, status):
    return _record(ApprovalRequest, step_key=step_key, status=ApprovalStatus(status))


def rollback(cause, status="rolled_back"):
    return _record(Rollback, cause=RollbackCause(cause), status=RunStatus(status), requested_at=NOW)


def gone_log(step_key=None):
    """A wait's log, or else the trigger, that has left the chain."""
    return _record(SourceLog, step_key=step_key, identity=step_key or "trigger", gone_at=NOW)


def account(steps, status="completed", attempts=(), sends=(), *, run_values=None, **history):
    """A lineage under this workflow. It has one run, unless `runs` are given."""
    numbered = [replace(each, number=number) for number, each in enumerate(attempts, start=1)]
    history = {"runs": [run(status, **run_values or {})], "written": {(1, "job"): steps}} | history
    return LineageAccount(History(attempts=numbered, sends=sends, **history))
