"""The locks that are not on rows, and the bounds on waiting for any.

An admin change has one snapshot, taken before it waits for a row. It is right only because whoever locks a run also
rewrites its row, so that a change which missed the write fails and starts again.
"""

from collections.abc import Awaitable, Callable
from enum import IntEnum

from sqlalchemy import ColumnElement, func, literal_column, select

from rflow_journal.base import Connection
from rflow_journal.tables.base import SCHEMA

_OURS = int.from_bytes(b"rflo")
_LEFT_FOR_LATER = "left_for_later"


class Gate(IntEnum):
    """An advisory lock that many pass at once, and one may close. It ends with its transaction."""

    RUNS = 1  # passed by a service before it locks a run
    CHANGES = 2  # passed by every admin change but the emergency stop
    SIGNING = 3  # passed before a nonce is taken or a transaction is journaled
    BUDGETS = 4  # closed while a budget is spent, since several accounts may share one


def passing_sql(gate: Gate) -> str:
    """A condition that holds once the gate is passed. Postgres works it out before it reads any row."""
    return f"(SELECT pg_advisory_xact_lock_shared({_OURS}, {gate.value})) IS NOT NULL"


def passing(gate: Gate) -> ColumnElement[bool]:
    return literal_column(passing_sql(gate))


async def pass_gate(db: Connection, gate: Gate) -> None:
    await db.exec_driver_sql(f"SELECT {passing_sql(gate)}")


async def close_gate(db: Connection, gate: Gate) -> None:
    """Waits for the transactions that have passed it, and keeps others from passing."""
    await db.execute(select(func.pg_advisory_xact_lock(_OURS, gate.value)))


async def close_gate_briefly(db: Connection, gate: Gate) -> Callable[[], Awaitable[None]]:
    """A function that opens the gate again, which is closed until then."""
    savepoint = await db.begin_nested()
    await close_gate(db, gate)

    async def reopen() -> None:
        if savepoint.is_active:
            await savepoint.rollback()

    return reopen


async def bound_waits(db: Connection) -> None:
    """Has the transaction give up soon on any lock. Everyone who wants that lock meanwhile queues behind it."""
    await db.exec_driver_sql("SET LOCAL lock_timeout = '250ms'")


async def lock_everything(db: Connection, *, with_runs: bool = False) -> None:
    """Waits out every change, claim, settlement and nonce, and `with_runs` every step too. It takes no snapshot."""
    await bound_waits(db)
    tables = f"{SCHEMA}.workflows" + f", {SCHEMA}.workflow_runs" * with_runs
    await db.exec_driver_sql(f"LOCK TABLE {tables} IN EXCLUSIVE MODE")


async def keep_out_apply(db: Connection) -> None:
    await db.exec_driver_sql(f"LOCK TABLE {SCHEMA}.workflows IN ROW SHARE MODE")


async def lock_revision(db: Connection) -> None:
    """Keeps out `apply` and nothing else. It takes no snapshot, so it can open a SERIALIZABLE transaction.

    Whatever would need a workflow's lock is from here on left as a follow-up.
    """
    await bound_waits(db)
    await keep_out_apply(db)
    await db.execution_options(**{_LEFT_FOR_LATER: set()})


def left_for_later(db: Connection) -> set[str] | None:
    """The workflows that this transaction has left follow-ups for, or None if it locks workflows itself."""
    assert db.sync_connection is not None
    names: set[str] | None = db.sync_connection.get_execution_options().get(_LEFT_FOR_LATER)
    return names


def leaves_follow_ups(db: Connection) -> bool:
    return left_for_later(db) is not None


def note_follow_up(db: Connection, workflow: str) -> None:
    if (names := left_for_later(db)) is not None:
        names.add(workflow)
