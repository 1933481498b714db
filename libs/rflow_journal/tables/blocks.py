"""The schema behind `rflow_journal.blocks`."""

from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base


class BlockTable(Base):
    __tablename__ = "blocks"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    hash: Mapped[str]
