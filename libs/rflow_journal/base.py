"""The declarative base, column types and query helpers that the table modules share.

The models declare the schema and give rows their types. Queries run on Core connections, with no
session, so what comes back is a read-only row with the model's attributes.
"""

from collections import namedtuple
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar, cast
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    CheckConstraint,
    ColumnElement,
    DateTime,
    Dialect,
    Executable,
    ForeignKey,
    Identity,
    LargeBinary,
    MetaData,
    Numeric,
    Text,
    TypeDecorator,
    any_,
    func,
    literal,
    select,
)
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.orm import DeclarativeBase, InstrumentedAttribute, mapped_column

SCHEMA = "rflow"
Connection = AsyncConnection
_Model = TypeVar("_Model")


class Uint256(TypeDecorator[int]):
    impl = Numeric(78, 0)
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)

    def process_result_value(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value)


# json and not jsonb, which refuses NUL and reorders the fields of a tuple. SQL never looks inside these
# columns, so any text from a chain or a server belongs in one of them.
Document = Annotated[Any, mapped_column(JSON(none_as_null=True), nullable=True)]
Wei = Annotated[int, mapped_column(Uint256)]
Serial = Annotated[int, mapped_column(Identity())]
Stamp = Annotated[datetime, mapped_column(server_default=func.clock_timestamp())]
Flag = Annotated[bool, mapped_column(server_default="false")]
Tally = Annotated[int, mapped_column(server_default="0")]
WorkflowName = Annotated[str, mapped_column(ForeignKey("workflows.name", onupdate="CASCADE"))]
RunId = Annotated[UUID, mapped_column(ForeignKey("workflow_runs.id"))]


class Base(DeclarativeBase):
    metadata = MetaData(
        schema=SCHEMA,
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        },
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger,
        bytes: LargeBinary,
        datetime: DateTime(timezone=True),
    }


def sql_list(values: Iterable[StrEnum]) -> str:
    return "(" + ", ".join(f"'{value}'" for value in sorted(values)) + ")"


def one_of(name: str, column: str, values: Iterable[StrEnum]) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {sql_list(values)}", name=name)


def among(column: InstrumentedAttribute[Any], values: Iterable[str | int | UUID]) -> ColumnElement[bool]:
    """IN with one array parameter, so that the statement is the same for any number of values."""
    return column == any_(literal(list(values), ARRAY(column.type, dimensions=1)))


@cache
def _record_type(names: tuple[str, ...]) -> Any:
    """A named tuple's fields are read several times faster than those of SQLAlchemy's rows."""
    return namedtuple("Record", names)


async def rows(db: Connection, model: type[_Model], statement: Executable) -> Sequence[_Model]:
    result = await db.execute(statement)
    return list(map(_record_type(tuple(result.keys()))._make, result.all()))


async def row(db: Connection, model: type[_Model], statement: Executable) -> _Model | None:
    return next(iter(await rows(db, model, statement)), None)


async def now(db: Connection) -> datetime:
    """The database's clock, which is the only one that replicas share."""
    return cast(datetime, await db.scalar(select(func.clock_timestamp())))
