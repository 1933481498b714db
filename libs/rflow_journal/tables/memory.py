"""The schema behind `rflow_journal.stored_values` and `rflow_journal.counters`."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import BigInteger, CheckConstraint, ForeignKey, Index, Numeric, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, Document, Flag, Serial, Stamp, Tally, Uint256, Wei


class _Sum(Uint256):
    impl = Numeric()
    cache_ok = True


class StoredValueTable(Base):
    __tablename__ = "stored_values"
    __table_args__ = (
        UniqueConstraint("key", "kind", "workflow_name", "namespace", postgresql_nulls_not_distinct=True),
        CheckConstraint("(workflow_name IS NULL) <> (namespace IS NULL)", name="values_have_one_owner"),
        Index("values_of_workflow", "workflow_name", "id"),
        Index("values_of_namespace", "namespace", "id"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    workflow_name: Mapped[str | None] = mapped_column(Text, ForeignKey("workflows.name", onupdate="CASCADE"))
    namespace: Mapped[str | None]
    kind: Mapped[str]
    key: Mapped[str]
    shown_key: Mapped[Document]
    value: Mapped[Document]
    live_value: Mapped[Document]
    per: Mapped[timedelta | None]
    added: Mapped[int] = mapped_column(_Sum, server_default="0")
    generation: Mapped[Tally]
    changed_at: Mapped[Stamp]


class AdditionTable(Base):
    __tablename__ = "counter_additions"
    __table_args__ = (
        Index("additions_in_order", "counter_id", "generation", "added_at", "id"),
        Index("additions_given_back", "counter_id", "generation", "id", postgresql_where="given_back"),
        Index(
            "additions_one_standing", "lineage_id", "step_key", unique=True, postgresql_where="NOT given_back"
        ),
        Index("additions_of_lineage", "lineage_id", "step_key", "id"),
    )

    id: Mapped[Serial] = mapped_column(primary_key=True)
    counter_id: Mapped[int] = mapped_column(BigInteger, ForeignKey("stored_values.id"))
    generation: Mapped[int]
    lineage_id: Mapped[UUID | None]
    step_key: Mapped[str | None]
    amount: Mapped[Wei]
    added_before: Mapped[int] = mapped_column(_Sum)
    per: Mapped[timedelta | None]
    most: Mapped[int | None] = mapped_column(Uint256)
    given_back: Mapped[Flag]
    added_at: Mapped[datetime]
