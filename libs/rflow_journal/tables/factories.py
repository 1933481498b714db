"""The schema behind `rflow_journal.factories`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base


class FactoryScanTable(Base):
    __tablename__ = "factory_scans"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    factory: Mapped[str] = mapped_column(primary_key=True)
    block: Mapped[int]


class FactoryChildTable(Base):
    __tablename__ = "factory_children"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    factory: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)
    block: Mapped[int]
