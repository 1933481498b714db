"""Reading rows as records, and the query helpers that every table family shares."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import datetime
from functools import cache
from itertools import starmap
from typing import TYPE_CHECKING, Any, TypeVar, cast
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Executable, Select, any_, bindparam, func, literal, select
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.orm import InstrumentedAttribute
from sqlalchemy.sql.elements import KeyedColumnElement

from rflow_journal.tables.base import Base

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_ROWS_AT_ONCE = 500  # between two turns of the event loop
_NOW = select(func.clock_timestamp())

Connection = AsyncConnection
AnySelect = Select[*tuple[Any, ...]]
Record = TypeVar("Record", bound="DataclassInstance")


@cache
def field_names(record: type["DataclassInstance"]) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record))


@cache
def columns_of(record: type["DataclassInstance"], *tables: type[Base]) -> tuple[KeyedColumnElement[Any], ...]:
    """The column for each of the record's fields, from the first of the tables that has one.

    They are the tables' own and not the ORM's copies, which SQLAlchemy would compare one by one for every result.
    """
    found = []
    for name in field_names(record):
        table = next((table for table in tables if hasattr(table, name)), tables[0])
        column = table.__mapper__.columns[name]
        found.append(column if column.key == name else column.label(name))
    return tuple(found)


@cache
def select_record(record: type["DataclassInstance"], *tables: type[Base]) -> AnySelect:
    """A query for the record's fields. Any further tables are joined to the first by their foreign keys."""
    query = select(*columns_of(record, *tables)).select_from(tables[0])
    for table in tables[1:]:
        query = query.join(table)
    return query


async def rows(
    db: Connection, record: type[Record], statement: Executable, parameters: Mapping[str, Any] | None = None
) -> list[Record]:
    """The statement's rows as records. It must return exactly the record's fields, in their order."""
    result = await db.execute(statement, parameters)
    if (returned := tuple(result.keys())) != field_names(record):
        raise TypeError(f"a row of {', '.join(returned)} is no {record.__name__}")
    found = list(starmap(record, result.fetchmany(_ROWS_AT_ONCE)))
    while found and len(found) % _ROWS_AT_ONCE == 0 and (more := result.fetchmany(_ROWS_AT_ONCE)):
        await asyncio.sleep(0)
        found += starmap(record, more)
    return found


async def row(
    db: Connection, record: type[Record], statement: Executable, parameters: Mapping[str, Any] | None = None
) -> Record | None:
    """The statement's first row as a record, if it has any."""
    return next(iter(await rows(db, record, statement, parameters)), None)


def among(column: InstrumentedAttribute[Any], values: Iterable[str | int | UUID]) -> ColumnElement[bool]:
    """IN with one array parameter, so that the statement is the same for any number of values."""
    return column == any_(literal(list(values), ARRAY(column.type, dimensions=1)))


def among_given(column: InstrumentedAttribute[Any], parameter: str) -> ColumnElement[bool]:
    """As `among`, for a statement that is built once. Building one costs more than running it."""
    return column == any_(bindparam(parameter, type_=ARRAY(column.type, dimensions=1)))


async def now(db: Connection) -> datetime:
    """The database's clock, which is the only one that replicas share."""
    return cast(datetime, await db.scalar(_NOW))
