"""The dates and the filters of the ledger's routes."""

import re
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Depends, Query

from rflow_admin.changes.base import as_refusals
from rflow_admin.routes.params import WorkflowFilter
from rflow_chain.hexes import is_hex, to_address
from rflow_journal import accounts, workflows
from rflow_journal.base import Connection
from rflow_journal.ledger import NATIVE
from rflow_journal.ledger_queries import LineFilter, has_signer
from rflow_project.models.project import Project
from rflow_values.errors import BadValue, declared, shown, suggest
from rflow_values.times import to_time

_WORD = r"^[^\x00]{1,100}$"
_Word = Annotated[str | None, Query(pattern=_WORD)]


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo("UTC" if name.upper() == "UTC" else name)
    except (KeyError, ValueError, OSError):
        raise BadValue(
            f"unknown timezone {shown(name)}. {suggest(name, sorted(available_timezones()))}"
        ) from None


def span_of(text: str, timezone: str) -> tuple[datetime, datetime]:
    """When a day or a month begins there, and when the next does. For a time, both are that time."""
    zone = _zone(timezone)
    text = text.strip()
    try:
        if re.fullmatch(r"\d{4}-\d\d", text):
            first = date.fromisoformat(f"{text}-01")
            end = (first + timedelta(days=31)).replace(day=1)
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            first = date.fromisoformat(text)
            end = first + timedelta(days=1)
        elif re.match(r"\d{4}-", text):
            return to_time(text), to_time(text)
        else:  # 20260131 would be taken for seconds
            raise BadValue(text)
        since = datetime.combine(first, time(), zone)
        before = datetime.combine(end, time(), zone)
        return since.astimezone(UTC), before.astimezone(UTC)
    except (BadValue, ValueError, OverflowError):
        forms = "a day such as 2026-01-31, a month such as 2026-01, or a time with its zone"
        raise BadValue(f"expected {forms}, but got {shown(text)}") from None


def period_of(first: str | None, last: str | None, timezone: str) -> tuple[datetime | None, datetime | None]:
    """From the start of the first day to the end of the last."""
    _zone(timezone)
    since = span_of(first, timezone)[0] if first else None
    before = span_of(last, timezone)[1] if last else None
    if since and before and (since > before or (since == before and first != last)):
        raise BadValue("`from` must come before `to`")
    return since, before


@dataclass
class _LedgerQuery:
    from_: Annotated[
        str | None, Query(alias="from", pattern=_WORD, description="A day, a month or a time")
    ] = None
    to: Annotated[
        str | None, Query(pattern=_WORD, description="A day or a month is included, and a time is not")
    ] = None
    timezone: Annotated[str, Query(pattern=_WORD, description="Where the days begin and end")] = "UTC"
    signer: _Word = None
    network: _Word = None
    token: Annotated[
        str | None, Query(pattern=_WORD, description="A contract's name, an address, or native")
    ] = None
    workflow: WorkflowFilter = None
    counterparty: _Word = None

    @property
    def audited(self) -> dict[str, Any]:
        return {name.removesuffix("_"): value for name, value in asdict(self).items()}

    async def line_filter(self, db: Connection, project: Project) -> LineFilter:
        """The query as a filter. A misspelt name is refused, since an empty ledger would pass for an answer."""
        published = await accounts.signer_addresses(db)
        with as_refusals():
            since, before = period_of(self.from_, self.to, self.timezone)
            if self.workflow and not await workflows.get(db, self.workflow):
                declared(project.workflows, self.workflow, "workflow")
            names = []
            if self.signer and (self.signer in project.signers or not await has_signer(db, self.signer)):
                names = [self.signer, *(declared(project.signers, self.signer, "signer").pool or ())]
            return LineFilter(
                since=since,
                before=before,
                chain_id=project.network(self.network).chain_id if self.network else None,
                signer=self.signer,
                signers_accounts=[published[name] for name in names if name in published],
                signers_set=project.derived_sets.get(self.signer or ""),
                tokens=self._tokens(project),
                workflow=self.workflow,
                counterparty=self.counterparty and to_address(self.counterparty),
                timezone=_zone(self.timezone).key,
            )

    def _tokens(self, project: Project) -> list[tuple[int | None, str]] | None:
        if self.token is None:
            return None
        if self.token == NATIVE or is_hex(self.token):
            return [(None, NATIVE if self.token == NATIVE else to_address(self.token))]
        deployments = project.contract(self.token).deployments
        return [
            (project.networks[name].chain_id, address)
            for name, each in deployments.items()
            for address in each.addresses
        ]


LedgerQuery = Annotated[_LedgerQuery, Depends()]
