"""The `traceparent` and `tracestate` of the request that began a lineage. They are kept only while tracing is on."""

from collections.abc import Collection, Mapping
from uuid import UUID

from sqlalchemy import insert, select

from rflow_journal.base import Connection, among
from rflow_journal.tables.caller_traces import CallerTraceTable


async def add(db: Connection, lineage_ids: Collection[UUID], headers: Mapping[str, str]) -> None:
    if lineage_ids and headers:
        await db.execute(
            insert(CallerTraceTable), [{"lineage_id": each, "headers": headers} for each in lineage_ids]
        )


async def of_lineages(db: Connection, lineage_ids: Collection[UUID]) -> dict[UUID, dict[str, str]]:
    query = select(CallerTraceTable.lineage_id, CallerTraceTable.headers)
    return dict((await db.execute(query.where(among(CallerTraceTable.lineage_id, lineage_ids)))).all())
