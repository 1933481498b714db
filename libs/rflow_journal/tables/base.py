"""The declarative base, and the column types that the tables share."""

from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import UUID

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    DateTime,
    Dialect,
    ForeignKey,
    Identity,
    LargeBinary,
    MetaData,
    Numeric,
    Text,
    TypeDecorator,
    Uuid,
    func,
)
from sqlalchemy.orm import DeclarativeBase, mapped_column

SCHEMA = "rflow"


class Uint256(TypeDecorator[int]):
    impl = Numeric(78, 0)
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Decimal | None], int | None]:
        """In place of `process_result_value`, for the same reason as in `Word`."""
        return lambda value: None if value is None else int(value)


class Word(TypeDecorator[StrEnum]):
    """Text that is read back as a member of its enum."""

    impl = Text
    cache_ok = True

    def __init__(self, words: type[StrEnum]) -> None:
        super().__init__()
        self.words = words

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[str | None], StrEnum | None]:
        """In place of `process_result_value`, which costs three Python calls for each value of each row."""
        members: dict[str | None, StrEnum | None] = {word.value: word for word in self.words}
        return (members | {None: None}).__getitem__


# json and not jsonb, which refuses NUL and reorders the fields of a tuple. SQL never looks inside these
# columns, so any text from a chain or a server belongs in one of them.
Document = Annotated[Any, mapped_column(JSON(none_as_null=True), nullable=True)]
Wei = Annotated[int, mapped_column(Uint256)]
Serial = Annotated[int, mapped_column(Identity())]
Stamp = Annotated[datetime, mapped_column(server_default=func.clock_timestamp())]
Flag = Annotated[bool, mapped_column(server_default="false")]
Tally = Annotated[int, mapped_column(server_default="0")]
# A foreign key with no type of its own has none until its table is imported, and statements are built at import.
WorkflowName = Annotated[str, mapped_column(Text, ForeignKey("workflows.name", onupdate="CASCADE"))]
RunId = Annotated[UUID, mapped_column(Uuid, ForeignKey("workflow_runs.id"))]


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
