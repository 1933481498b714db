"""`Client` and `AsyncClient`. They have the same calls."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, Self, Unpack
from uuid import UUID

from rflow_sdk import groups, records, replies
from rflow_sdk.connection import AsyncConnection, Connection, Request
from rflow_sdk.errors import NotFound
from rflow_sdk.handles import AsyncHandle, Handle
from rflow_sdk.ledger import ExportFormat, Ledger, LineFilters, When, export_request
from rflow_sdk.operations import AnyConnection, Call, Group, get, listing, operation
from rflow_sdk.runs import Runs
from rflow_values import exact_json


class _Client(Group[AnyConnection]):
    def __init__(self, connection: AnyConnection) -> None:
        self._connection: AnyConnection = connection
        self.runs: Runs[AnyConnection] = Runs(connection)
        self.workflows: groups.Workflows[AnyConnection] = groups.Workflows(connection)
        self.approvals: groups.Approvals[AnyConnection] = groups.Approvals(connection)
        self.sends: groups.Sends[AnyConnection] = groups.Sends(connection)
        self.waits: groups.Waits[AnyConnection] = groups.Waits(connection)
        self.delays: groups.Delays[AnyConnection] = groups.Delays(connection)
        self.cursors: groups.Cursors[AnyConnection] = groups.Cursors(connection)
        self.circuits: groups.Circuits[AnyConnection] = groups.Circuits(connection)
        self.values: groups.Values[AnyConnection] = groups.Values(connection)
        self.addresses: groups.Addresses[AnyConnection] = groups.Addresses(connection)
        self.signers: groups.Signers[AnyConnection] = groups.Signers(connection)
        self.networks: groups.Networks[AnyConnection] = groups.Networks(connection)
        self.channels: groups.Channels[AnyConnection] = groups.Channels(connection)
        self.ledger: Ledger[AnyConnection] = Ledger(connection)
        self.audit: records.Audit[AnyConnection] = records.Audit(connection)
        self.lineages: records.Lineages[AnyConnection] = records.Lineages(connection)
        self.sign_ins: records.SignIns[AnyConnection] = records.SignIns(connection)
        self.rehearsals: groups.Rehearsals[AnyConnection] = groups.Rehearsals(connection)

    @operation
    def status(self) -> Call[replies.Status]:
        return get(replies.Status, "status")

    @operation
    def state(self, *, workflow: str | None = None, limit: int = 50) -> Call[replies.State]:
        return get(replies.State, "state", workflow=workflow, limit=limit)

    @operation
    def doctor(self, *, deep: bool = False, workflow: str | None = None) -> Call[replies.Diagnosis]:
        return get(replies.Diagnosis, "doctor", deep=deep, workflow=workflow)

    @operation
    def activity(self, *, hours: int = 1, workflow: str | None = None) -> Call[replies.Activity]:
        return get(replies.Activity, "activity", hours=hours, workflow=workflow)

    @operation
    def search(self, q: str, *, workflow: str | None = None, limit: int = 25) -> Call[replies.SearchResult]:
        """What has come of an address, a hash, a key or an id."""
        return get(replies.SearchResult, "search", q=q, workflow=workflow, limit=limit)

    @operation
    def problems(self) -> Call[replies.Problems]:
        return get(replies.Problems, "problems")

    @listing
    def budgets(self) -> Call[replies.BudgetView]:
        return get(replies.BudgetView, "budgets")

    @operation
    def directory(self) -> Call[replies.Directory]:
        return get(replies.Directory, "directory")

    @operation
    def me(self) -> Call[replies.Me]:
        return get(replies.Me, "me")


def _started(reply: replies.ChangeReply) -> tuple[list[str], bool]:
    assert reply.result is not None
    return reply.result["run_ids"], reply.result["duplicate"]


def _firsts(found: Sequence[replies.RunSummary], workflow: str, key: str) -> list[UUID]:
    if not found:
        raise NotFound(404, "NOT_FOUND", f"{workflow} has no run with the key {key!r}")
    return sorted({run.lineage_id for run in found})


def _archive(workflow: str | None) -> Request:
    return Request("GET", "archive", {"workflow": workflow})


class Client(_Client[Connection]):
    """`url` and `token` are by default RFLOW_URL and RFLOW_TOKEN. Only what is safe is retried."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 120, retries: int = 4
    ) -> None:
        super().__init__(Connection(url, token, timeout, retries))

    def start(self, workflow: str, *, key: str | None = None, input: Any = None) -> Handle:
        """Starts a manual workflow. The same key again gives the same run."""
        return Handle(self.runs, *_started(self.workflows.trigger(workflow, key=key, input=input)))

    def find(self, workflow: str, *, key: str) -> Handle:
        """Raises NotFound if no run has this key."""
        return Handle(self.runs, _firsts(list(self.runs.list(workflow=workflow, key=key)), workflow, key))

    def handle(self, run_id: UUID | str) -> Handle:
        return Handle(self.runs, [run_id])

    def archive(self, *, workflow: str | None = None) -> Iterator[dict[str, Any]]:
        with self._connection.stream(_archive(workflow)) as reply:
            yield from map(exact_json.loads, reply.iter_lines())

    def export_ledger(
        self,
        from_: When | None = None,
        to: When | None = None,
        *,
        format: ExportFormat = "csv",
        **filters: Unpack[LineFilters],
    ) -> Iterator[bytes]:
        """The file that `rflowctl ledger export` writes, a piece at a time."""
        with self._connection.stream(export_request(from_, to, format, filters)) as reply:
            yield from reply.iter_bytes()

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client[AsyncConnection]):
    """As `Client`. Its lists are async iterators."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 120, retries: int = 4
    ) -> None:
        super().__init__(AsyncConnection(url, token, timeout, retries))

    async def start(self, workflow: str, *, key: str | None = None, input: Any = None) -> AsyncHandle:
        return AsyncHandle(self.runs, *_started(await self.workflows.trigger(workflow, key=key, input=input)))

    async def find(self, workflow: str, *, key: str) -> AsyncHandle:
        found = [run async for run in self.runs.list(workflow=workflow, key=key)]
        return AsyncHandle(self.runs, _firsts(found, workflow, key))

    def handle(self, run_id: UUID | str) -> AsyncHandle:
        return AsyncHandle(self.runs, [run_id])

    async def archive(self, *, workflow: str | None = None) -> AsyncIterator[dict[str, Any]]:
        async with self._connection.stream(_archive(workflow)) as reply:
            async for line in reply.aiter_lines():
                yield exact_json.loads(line)

    async def export_ledger(
        self,
        from_: When | None = None,
        to: When | None = None,
        *,
        format: ExportFormat = "csv",
        **filters: Unpack[LineFilters],
    ) -> AsyncIterator[bytes]:
        async with self._connection.stream(export_request(from_, to, format, filters)) as reply:
            async for piece in reply.aiter_bytes():
                yield piece

    async def close(self) -> None:
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
