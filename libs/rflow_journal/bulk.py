"""Many rows in one statement, sent as one array for each column.

A statement for each row costs Postgres several times as much, since each sets up every index and check anew.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

from sqlalchemy.dialects.postgresql.asyncpg import dialect

from rflow_journal.base import SCHEMA, Base, Connection
from rflow_values import exact_json

_POSTGRES = dialect()  # type: ignore[no-untyped-call]
Rows = Sequence[Mapping[str, Any]]


@cache
def _sql_type(model: type[Base], name: str) -> str:
    return model.__table__.columns[name].type.compile(_POSTGRES).partition(" COLLATE")[0]


def _source(model: type[Base], rows: Rows) -> tuple[str, tuple[Any, ...]]:
    """The rows as a table named `new`, and its parameters. A column with one value throughout is sent once."""
    fields = []
    arrays = dict[str, str]()
    parameters = list[Any]()
    for name in rows[0]:
        values = list(map(itemgetter(name), rows))
        kind = _sql_type(model, name)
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


async def insert(db: Connection, model: type[Base], rows: Rows, on_conflict: str = "") -> None:
    """In order. Every row has the columns of the first."""
    if rows:
        source, parameters = _source(model, rows)
        await db.exec_driver_sql(
            f"INSERT INTO {SCHEMA}.{model.__tablename__} ({_quoted(rows[0])}) SELECT * FROM {source} {on_conflict}",
            parameters,
        )


async def update(db: Connection, model: type[Base], rows: Rows, where: str, **computed: str) -> None:
    """Finds each row by its `id`, and sets its other columns. In the SQL of the rest, the table is `old`."""
    if rows:
        source, parameters = _source(model, rows)
        values = {name: f'new."{name}"' for name in rows[0] if name != "id"} | computed
        changes = ", ".join(f'"{name}" = {value}' for name, value in values.items())
        head = f"UPDATE {SCHEMA}.{model.__tablename__} AS old SET {changes}"
        # In this form the primary key is the only plan. With a plain join and filter, a table whose statistics
        # lag behind a burst is read whole for every batch.
        found = f"old.id = ANY(ARRAY[new.id]) AND CASE WHEN old.id = new.id THEN {where} END"
        await db.exec_driver_sql(f"{head} FROM {source} WHERE {found}", parameters)
