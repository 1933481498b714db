"""The ledger's lines and totals, and its export."""

import csv
import io
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from rflow_admin.views.common import Amount
from rflow_engine.ledger.units import Units
from rflow_engine.results.outcome import key_of, spelled_key
from rflow_journal import ledger_queries, presence, runs
from rflow_journal.base import Connection
from rflow_journal.database import Database
from rflow_journal.ledger_queries import Grouping, Line, LineFilter, Place
from rflow_journal.statuses import LineKind
from rflow_project.models.project import Project
from rflow_values.times import time_text

ExportFormat = Literal["csv", "jsonl"]
_EXPORTED_AT_ONCE = 4000
# A spreadsheet takes a cell that begins so for a formula, even after white space.
_FORMULA_MARKS = tuple("=+-@|%\t\r\n\uff1d\uff0b\uff0d\uff20")
_UNTRUSTED_COLUMNS = ("symbol", "key", "step_id", "approved_by", "signer", "network", "workflow")


class LedgerLine(BaseModel):
    time: datetime
    network: str
    signer: str
    account: str
    kind: LineKind
    token: str
    """Its address, or native."""
    symbol: str | None
    amount: str | None
    """In whole tokens. Null while the token's decimals are not known."""
    raw_amount: Amount
    counterparty: str | None
    tx_hash: str
    block_number: int
    final: bool
    workflow: str | None
    key: str | None
    run_id: UUID | None
    step_id: str | None
    approved_by: list[str]


class LedgerPage(BaseModel):
    items: list[LedgerLine]
    next: str | None
    unbooked: int
    """How many sends of an earlier release an executor has yet to book."""


class LedgerTotal(BaseModel):
    group: str | None
    """The token, the workflow, the counterparty or the day."""
    network: str
    token: str
    symbol: str | None
    kind: LineKind
    lines: int
    amount: str | None
    raw_amount: Amount


class LedgerSummary(BaseModel):
    items: list[LedgerTotal]
    unbooked: int


async def read_lines(
    db: Connection,
    project: Project,
    wanted: LineFilter,
    after: Place | None,
    limit: int,
    *,
    newest_first: bool = False,
) -> tuple[list[dict[str, Any]], Place | None]:
    """A page of lines, each with the fields of a LedgerLine, and where it ends if there may be more."""
    lines = await ledger_queries.page(db, wanted, after, limit, newest_first=newest_first)
    units = await Units.load(db, project)
    names = {network.chain_id: name for name, network in project.networks.items()}
    heads = await presence.networks(db)
    final = {
        network.chain_id: (heads[network.chain_id].head or 0) - network.max_reorg_depth
        for network in project.networks.values()
        if network.chain_id in heads
    }
    firsts = await runs.get_many(db, {line.replayed_lineage for line in lines if line.replayed_lineage})
    claimed = await _runs_of_deposits(db, lines)
    shown = []
    for line in lines:
        unit = units.of(line.chain_id, line.token)
        key = line.heard_as or (line.trigger_key and spelled_key(line.trigger_key, line.given_key))
        shown.append(
            {
                "time": line.time,
                "network": names.get(line.chain_id, line.network),
                "signer": line.signer,
                "account": line.account,
                "kind": line.kind,
                "token": line.token,
                "symbol": unit.symbol,
                "amount": unit.text_of(line.amount),
                "raw_amount": line.amount,
                "counterparty": line.counterparty,
                "tx_hash": line.tx_hash,
                "block_number": line.block_number,
                "final": line.block_number <= final.get(line.chain_id, -1)
                if line.final is None
                else line.final,
                "workflow": line.workflow_name,
                "key": key_of(firsts[line.replayed_lineage]) if line.replayed_lineage else key,
                "run_id": line.run_id or claimed.get((line.workflow_name, line.heard_as)),
                "step_id": line.step_key,
                "approved_by": line.approved_by or [],
            }
        )
    return shown, (lines[-1].time, lines[-1].seq) if len(lines) == limit else None


async def _runs_of_deposits(
    db: Connection, lines: Sequence[Line]
) -> dict[tuple[str | None, str | None], UUID]:
    heard: dict[str, list[str]] = {}
    for line in lines:
        if line.workflow_name and line.heard_as:
            heard.setdefault(line.workflow_name, []).append(line.heard_as)
    return {
        (workflow, identity): run_id
        for workflow, identities in heard.items()
        for identity, run_id in await runs.claimed(db, workflow, identities)
    }


async def read_totals(
    db: Connection, project: Project, wanted: LineFilter, by: Grouping
) -> list[LedgerTotal]:
    units = await Units.load(db, project)
    return [
        LedgerTotal(
            group=total.group,
            network=project.network_name(total.chain_id) or total.network,
            token=total.token,
            symbol=units.of(total.chain_id, total.token).symbol,
            kind=total.kind,
            lines=total.lines,
            amount=units.of(total.chain_id, total.token).text_of(total.amount),
            raw_amount=total.amount,
        )
        for total in await ledger_queries.totals(db, wanted, by)
    ]


def as_text(cell: str) -> str:
    """The cell, with the mark before it that keeps a spreadsheet from taking it for a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_MARKS) or cell.lstrip().startswith(_FORMULA_MARKS) else cell


def _as_csv(lines: Sequence[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    for line in lines:
        line["time"] = time_text(line["time"])
        line["final"] = "true" if line["final"] else "false"
        line["approved_by"] = ", ".join(line["approved_by"])
        for name in _UNTRUSTED_COLUMNS:
            if cell := line[name]:
                line[name] = as_text(cell)
        writer.writerow(line.values())
    return text.getvalue()


async def export(
    database: Database,
    project: Project,
    wanted: LineFilter,
    form: ExportFormat,
    dumps: Callable[[object], str],
) -> AsyncIterator[bytes]:
    """The export, a page at a time. Each is a transaction of its own, so memory and locks stay flat."""
    if form == "csv":
        yield f"{','.join(LedgerLine.model_fields)}\r\n".encode()
    after = None
    while True:
        lines, after = await database.transact(read_lines, project, wanted, after, _EXPORTED_AT_ONCE)
        text = _as_csv(lines) if form == "csv" else "".join(f"{dumps(line)}\n" for line in lines)
        yield text.encode(errors="backslashreplace")
        if after is None:
            return
