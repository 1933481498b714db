"""Many rows in one statement, sent as one array for each column.

A statement for each row costs Postgres several times as much, since each sets up every index and check anew.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from sqlalchemy.dialects.postgresql.asyncpg import dialect

from rflow_journal.base import Connection, Record, field_names
from rflow_journal.tables.base import SCHEMA, Base
from rflow_values import exact_json

_POSTGRES = dialect()  # type: ignore[no-untyped-call]


@cache
def _sql_type(table: type[Base], name: str) -> str:
    return table.__table__.columns[name].type.compile(_POSTGRES).partition(" COLLATE")[0]


def _source(table: type[Base], columns: Mapping[str, list[Any]]) -> tuple[str, tuple[Any, ...]]:
    """The rows as a table named `new`, and its parameters. A column with one value throughout is sent once."""
    fields = []
    arrays = dict[str, str]()
    parameters = list[Any]()
    for name, values in columns.items():
        kind = _sql_type(table, name)
        wire = "text" if kind == "JSON" else kind
        if kind == "JSON":
            values = [None if value is None else exact_json.dumps(value) for value in values]
        is_constant = bool(arrays) and values[0] == values[-1] and values.count(values[0]) == len(values)
        parameters.append(values[0] if is_constant else values)
        parameter = f"CAST(${len(parameters)} AS {wire}{'' if is_constant else '[]'})"
        if not is_constant:
            arrays[name] = parameter
        fields.append(f'CAST({parameter if is_constant else _quoted([name])} AS {kind}) AS "{name}"')
    return (
        f"(SELECT {', '.join(fields)} FROM unnest({', '.join(arrays.values())}) AS given({_quoted(arrays)})) AS new",
        tuple(parameters),
    )


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


async def insert(
    db: Connection, table: type[Base], record: type[Record], records: Sequence[Record], on_conflict: str = ""
) -> None:
    """Adds a row for each record, in order."""
    if records:
        names = field_names(record)
        source, parameters = _source(table, {name: list(map(attrgetter(name), records)) for name in names})
        await db.exec_driver_sql(
            f"INSERT INTO {SCHEMA}.{table.__tablename__} ({_quoted(names)}) SELECT * FROM {source} {on_conflict}",
            parameters,
        )


async def update(
    db: Connection, table: type[Base], rows: Sequence[Mapping[str, object]], where: str, **computed: str
) -> None:
    """Sets the other columns of each row that its `id` finds, if `where` holds.

    In the SQL of `where` and `computed`, the table is `old` and the given rows are `new`.
    """
    if rows:
        source, parameters = _source(table, {name: [row[name] for row in rows] for name in rows[0]})
        values = {name: f'new."{name}"' for name in rows[0] if name != "id"} | computed
        changes = ", ".join(f'"{name}" = {value}' for name, value in values.items())
        head = f"UPDATE {SCHEMA}.{table.__tablename__} AS old SET {changes}"
        # In this form the primary key is the only plan. With a plain join and filter, a table whose statistics
        # lag behind a burst is read whole for every batch.
        found = f"old.id = ANY(ARRAY[new.id]) AND CASE WHEN old.id = new.id THEN {where} END"
        await db.exec_driver_sql(f"{head} FROM {source} WHERE {found}", parameters)
