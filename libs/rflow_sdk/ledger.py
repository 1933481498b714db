"""The client's calls of the ledger."""

from datetime import date
from typing import Any, Literal, TypedDict, Unpack
from uuid import UUID

from rflow_sdk import replies
from rflow_sdk.connection import Request
from rflow_sdk.operations import AnyConnection, Call, Group, get, get_all, listing, operation, post
from rflow_sdk.paths import route

When = str | date  # a day, a month such as "2026-01", or a time with its zone
ExportFormat = Literal["csv", "jsonl"]


class Scope(TypedDict, total=False):
    timezone: str
    signer: str
    network: str


class LineFilters(Scope, total=False):
    token: str
    workflow: str
    counterparty: str


def _period(first: When | None, last: When | None) -> dict[str, Any]:
    return {
        name: each.isoformat() if isinstance(each, date) else each
        for name, each in (("from", first), ("to", last))
    }


def export_request(
    first: When | None, last: When | None, form: ExportFormat, filters: LineFilters
) -> Request:
    return Request("GET", "ledger/export", {"format": form, **_period(first, last), **filters})


class Ledger(Group[AnyConnection]):
    @listing
    def list(
        self, from_: When | None = None, to: When | None = None, **filters: Unpack[LineFilters]
    ) -> Call[replies.LedgerLine]:
        """Oldest first."""
        return get_all(replies.LedgerLine, "ledger", **_period(from_, to), **filters)

    @operation
    def summary(
        self,
        from_: When | None = None,
        to: When | None = None,
        *,
        by: Literal["token", "workflow", "counterparty", "day"] = "token",
        **filters: Unpack[LineFilters],
    ) -> Call[replies.LedgerSummary]:
        return get(replies.LedgerSummary, "ledger/summary", by=by, **_period(from_, to), **filters)

    @operation
    def read_balances(self, at: When, **scope: Unpack[Scope]) -> Call[replies.Started]:
        """Has an executor read them. Poll `balances` with the id."""
        return post(replies.Started, "ledger/balances", True, at=_period(at, None)["from"], **scope)

    @operation
    def balances(self, job_id: UUID | str) -> Call[replies.Balances]:
        return get(replies.Balances, route("ledger", "balances", job_id))

    @operation
    def reconcile(
        self,
        from_: When | None = None,
        to: When | None = None,
        *,
        from_block: int | None = None,
        to_block: int | None = None,
        **scope: Unpack[Scope],
    ) -> Call[replies.Started]:
        """Has an executor compare the ledger with the chain. Poll `reconciliation` with the id."""
        blocks = {"from_block": from_block, "to_block": to_block}
        return post(replies.Started, "ledger/reconciliations", True, **_period(from_, to), **blocks, **scope)

    @operation
    def reconciliation(self, job_id: UUID | str) -> Call[replies.Reconciliation]:
        return get(replies.Reconciliation, route("ledger", "reconciliations", job_id))

    @listing
    def reconciliations(self) -> Call[replies.ReconciliationSummary]:
        return get_all(replies.ReconciliationSummary, "ledger/reconciliations")
