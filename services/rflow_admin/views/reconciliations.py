"""What an executor has found of balances, and in a reconciliation."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Amount
from rflow_engine.ledger.units import Units
from rflow_journal.job_documents import Finding, Holding
from rflow_journal.jobs import Job
from rflow_journal.statuses import JobStatus


class BlockRange(BaseModel):
    network: str
    from_block: int
    to_block: int


class AccountBalance(BaseModel):
    network: str
    signer: str
    account: str
    token: str
    symbol: str | None
    opening: str | None
    closing: str | None
    raw_opening: Amount | None
    """Null if the node lacks that state."""
    raw_closing: Amount | None


class LedgerFinding(BaseModel):
    kind: str
    network: str
    signer: str
    account: str
    token: str | None
    symbol: str | None
    amount: str | None
    raw_amount: Amount | None
    tx_hash: str | None
    block_number: int | None
    message: str


class ChainJob(BaseModel):
    id: UUID
    actor: str
    status: JobStatus
    percent: int
    error: str | None
    created_at: datetime
    ranges: list[BlockRange]


class Balances(ChainJob):
    balances: list[AccountBalance]


class ReconciliationSummary(ChainJob):
    agrees: bool
    """It is done, with no difference and nothing unchecked."""
    transactions: int
    counts: dict[str, int]
    """Of differences, of what is unchecked, and of what came in unasked. Each list has the first thousand."""


class Reconciliation(ReconciliationSummary):
    differences: list[LedgerFinding]
    unchecked: list[LedgerFinding]
    unasked: list[LedgerFinding]
    balances: list[AccountBalance]


def _shared(job: Job) -> dict[str, Any]:
    own = {name: getattr(job, name) for name in ChainJob.model_fields.keys() - {"ranges"}}
    return own | {"ranges": job.result["ranges"] if job.result else []}


def _balances(job: Job, units: Units) -> list[AccountBalance]:
    def view(held: Holding) -> AccountBalance:
        unit = units.of(held["chain_id"], held["token"])
        in_units = {"opening": unit.text_of(held["opening"]), "closing": unit.text_of(held["closing"])}
        raw = {"raw_opening": held["opening"], "raw_closing": held["closing"]}
        return AccountBalance.model_validate({**held, **in_units, **raw, "symbol": unit.symbol})

    return [view(held) for held in job.result["holdings"]] if job.result else []


def balances_view(job: Job, units: Units) -> Balances:
    return Balances(**_shared(job), balances=_balances(job, units))


def reconciliation_summary(job: Job) -> ReconciliationSummary:
    result = job.result or {"counts": {}, "transactions": 0}
    counts = result["counts"]
    agrees = bool(counts) and not counts["differences"] and not counts["unchecked"]
    return ReconciliationSummary(
        **_shared(job), agrees=agrees, transactions=result["transactions"], counts=counts
    )


def reconciliation_view(job: Job, units: Units) -> Reconciliation:
    result: Mapping[str, Any] = job.result or {}
    chain_ids = {read["network"]: read["chain_id"] for read in result.get("ranges", ())}

    def view(found: Finding) -> LedgerFinding:
        unit = units.of(chain_ids[found["network"]], found["token"] or "")
        return LedgerFinding(**found, symbol=unit.symbol, amount=unit.text_of(found["raw_amount"]))

    lists = {name: list(map(view, result.get(name, ()))) for name in ("differences", "unchecked", "unasked")}
    return Reconciliation(**dict(reconciliation_summary(job)), **lists, balances=_balances(job, units))
