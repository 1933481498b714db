"""Journal records made in memory, for testing decisions without a database."""

from dataclasses import fields, replace
from datetime import UTC, datetime
from uuid import UUID, uuid4

from rflow_engine.lineages.history import History
from rflow_journal.rollbacks import Rollback
from rflow_journal.runs import Run
from rflow_journal.sends import Send
from rflow_journal.source_logs import SourceLog
from rflow_journal.statuses import Outcome, RollbackCause, RunStatus, SendStatus
from rflow_journal.steps import StepAttempt
from rflow_project.models.workflows import Workflow
from tests.support.projects import parse

NOW = datetime(2030, 1, 1, tzinfo=UTC)
RUN_ID = UUID(int=1)
ORIGIN = (1, "job")


def _record(kind, **values):
    """Whatever a test leaves out is None, so a decision that read it would show."""
    return kind(**dict.fromkeys(field.name for field in fields(kind)) | values)


def workflow(steps):
    return Workflow.model_validate({"trigger": "manual", "steps": parse(steps)})


def run(status="completed", **values):
    return _record(Run, id=RUN_ID, status=RunStatus(status), **values)


def send(step_key="pay", status="confirmed", **values):
    nonce = None if status in ("queued", "refused") else 0
    return _record(Send, id=uuid4(), step_key=step_key, status=SendStatus(status), nonce=nonce, **values)


def attempt(step_key, outcome="completed", action="send_transaction", **values):
    revision, name = ORIGIN
    where = {"run_id": RUN_ID, "steps_revision": revision, "defined_as": name}
    return _record(StepAttempt, step_key=step_key, outcome=Outcome(outcome), action=action, **where | values)


def rollback(cause):
    return _record(Rollback, cause=RollbackCause(cause))


def source_log(step_key=None):
    return _record(SourceLog, step_key=step_key)


def history(status="completed", attempts=(), sends=(), rollbacks=(), **values):
    """A lineage of one run."""
    numbered = [replace(each, number=number) for number, each in enumerate(attempts, start=1)]
    return History([run(status, **values)], {RUN_ID: numbered}, sends, rollbacks)
