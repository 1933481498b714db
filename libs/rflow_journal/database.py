"""Connections and transactions. Nothing here keeps session state, so it works behind PgBouncer."""

import asyncio
import random
import ssl
import time
from collections.abc import Awaitable, Callable
from typing import Concatenate, ParamSpec, TypeVar

import asyncpg
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import create_async_engine

from rflow_journal.base import Connection
from rflow_journal.connecting import Connector
from rflow_values import exact_json
from rflow_values.errors import RflowError

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")

_READ_ONLY = "25006"
_OVERTAKEN = "40001"
_LOCK_WAITS = ("40P01", "55P03")
_DUPLICATE = "23505"
_ONE_RUN_A_TRIGGER = "workflow_runs_workflow_name_trigger_key_key"
_NO_SCHEMA = ("42P01", "3F000", "42703")
# Connection trouble, bad credentials, no such database, exhausted resources, shutdown, a read-only replica.
_OUTAGES = ("08", "28", "3D", "53", "57", "58", _READ_ONLY, "25P03")
_UNKNOWN_SETTING = "42704"
_PATIENCE = 30


class DatabaseUnavailable(RflowError):
    """The transaction may or may not have been committed."""


class Contended(DatabaseUnavailable):
    """Another transaction was in the way. Nothing was committed, so it can be tried again."""

    def __init__(self, *, was_overtaken: bool = False) -> None:
        super().__init__(
            "the database is busy: another transaction holds or keeps changing what this one needs"
        )
        self.was_overtaken = was_overtaken  # and not merely kept waiting


async def back_off(tries: int) -> None:
    """Waits before a transaction is tried again, for a time that two rivals will not share."""
    await asyncio.sleep(random.uniform(0, min(0.002 * 2 ** min(tries, 10), 0.25)))


class SchemaOutdated(RflowError):
    def __init__(self) -> None:
        super().__init__("the database's schema is missing or out of date. Run `rflow migrate`.")


class Database:
    def __init__(
        self,
        url: str,
        application: str,
        *,
        deadline: float | None = 30,
        isolation: str | None = None,
        size: int = 8,
    ) -> None:
        self.connector = Connector(url)
        self._deadline = deadline
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            connect_args={
                "async_creator_fn": self.connector.connect,
                "server_settings": {"application_name": application},
                # With these two, asyncpg sends a statement's text each time, and the server keeps nothing.
                "statement_cache_size": 0,
                "prepared_statement_name_func": lambda: "",
                # Only the types of its parameters and columns are kept, here, which saves a round trip.
                "prepared_statement_cache_size": 200,
            },
            isolation_level=isolation or "READ COMMITTED",
            json_serializer=exact_json.dumps,
            json_deserializer=exact_json.loads_stored,
            hide_parameters=True,
            pool_size=size,
            max_overflow=0,
            pool_use_lifo=True,
        )

    async def transact(
        self,
        work: Callable[Concatenate[Connection, _Arguments], Awaitable[_Result]],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Runs `work` in one transaction. After a conflict it runs again, so it must touch nothing else."""
        gives_up_at = time.monotonic() + (self._deadline or _PATIENCE)
        tries = 0
        while True:
            try:
                return await self.try_once(work, *args, **kwargs)
            except Contended:
                if time.monotonic() > gives_up_at:
                    raise
            await back_off(tries)
            tries += 1

    async def read(
        self,
        work: Callable[Concatenate[Connection, _Arguments], Awaitable[_Result]],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Runs `work`, which must write and lock nothing, with no transaction around its statements.

        Each sees what is committed by then, as it would in `transact`. This saves a poll two round trips.
        """

        async def statement_by_statement(db: Connection) -> _Result:
            return await work(await db.execution_options(isolation_level="AUTOCOMMIT"), *args, **kwargs)

        return await self.transact(statement_by_statement)

    async def try_once(
        self,
        work: Callable[Concatenate[Connection, _Arguments], Awaitable[_Result]],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Runs `work` in one transaction, and raises Contended after a conflict."""
        may_reconnect = True
        while True:
            committing = False
            try:
                async with asyncio.timeout(self._deadline):
                    connection = await self._connect()
                    try:
                        result = await work(connection, *args, **kwargs)
                        committing = True
                        await connection.commit()
                        return result
                    finally:
                        await asyncio.shield(connection.close())
            except (exc.DBAPIError, asyncpg.PostgresError, asyncpg.InterfaceError, OSError) as error:
                state = _sqlstate(error)
                is_silent = isinstance(error, TimeoutError)
                is_lost = isinstance(error, OSError) or getattr(error, "connection_invalidated", False)
                # After a failover the rest of the pool leads to the old primary too, which is silent or read-only.
                if state == _READ_ONLY or is_silent:
                    await self._engine.dispose(close=not is_silent)  # closing would wait on a silent host
                if (is_lost or state == _READ_ONLY) and may_reconnect and not (committing or is_silent):
                    may_reconnect = False  # it was a pooled connection from before a restart
                elif is_lost or state.startswith(_OUTAGES):
                    raise _unavailable(error) from None
                elif state in _NO_SCHEMA:
                    raise SchemaOutdated from error
                elif state in (_OVERTAKEN, *_LOCK_WAITS) or (
                    state == _DUPLICATE and _ONE_RUN_A_TRIGGER in str(error)
                ):
                    raise Contended(was_overtaken=state == _OVERTAKEN) from None
                else:
                    raise

    async def _connect(self) -> Connection:
        try:
            return await self._engine.connect()
        except (
            exc.SQLAlchemyError,
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            asyncpg.TargetServerAttributeNotMatched,
            OSError,
            ValueError,
        ) as error:
            raise _unavailable(error) from None

    async def close(self) -> None:
        await self._engine.dispose()


def _sqlstate(error: BaseException) -> str:
    return str(getattr(getattr(error, "orig", error), "sqlstate", None) or "")


def _unavailable(error: BaseException) -> DatabaseUnavailable:
    cause = getattr(error, "orig", error)
    advice = "Check that it is running."
    if _sqlstate(error) == _UNKNOWN_SETTING:
        advice = "Remove that parameter from the URL."
    if isinstance(cause, asyncpg.TargetServerAttributeNotMatched):
        why = "it is read-only"
        advice = "Name the primary, or every host that can become it."
    elif isinstance(cause, ssl.SSLCertVerificationError):
        why = f"its certificate is not trusted ({cause.verify_message})"
        advice = "Name its authority's file in sslrootcert."
    elif isinstance(cause, TimeoutError | exc.TimeoutError):
        why = "no answer in time"
    elif _sqlstate(error) and not _sqlstate(error).startswith("08"):
        why = str(cause).rpartition(">: ")[2].splitlines()[0]
    elif isinstance(cause, ConnectionRefusedError):
        why = "connection refused"
    elif isinstance(cause, OSError):
        why = cause.strerror or str(cause)
    elif isinstance(cause, ValueError):  # its text may quote a piece of the password
        why = "the URL is malformed. Percent-encode any special character in the password"
    else:
        why = "the connection was lost"
    return DatabaseUnavailable(f"cannot reach the database at DATABASE_URL: {why}. {advice}")
