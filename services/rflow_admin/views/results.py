"""What has become of a trigger: the result of its lineage."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import ErrorView
from rflow_admin.views.runs import find_run
from rflow_engine.lineages.account import load_account
from rflow_engine.results import outcome
from rflow_engine.results.outcome import Paid
from rflow_journal.base import Connection
from rflow_journal.statuses import RunStatus


class RunResult(BaseModel):
    workflow: str
    key: str
    lineage_id: UUID
    """The id of its first run. With a matrix, one key has a lineage for each combination."""
    matrix: dict[str, Any] | None
    run_id: UUID
    """Of the lineage's newest run, which may be a replay."""
    status: RunStatus
    settled: bool
    output: Any
    error: ErrorView | None
    paid: Paid
    final: bool
    """Whether nothing more can be paid."""


async def read_result(db: Connection, run_id: UUID) -> RunResult:
    account = await load_account(db, await find_run(db, run_id))
    return RunResult.model_validate(
        {**outcome.result_of(account), "settled": account.newest.settled_at is not None}
    )
