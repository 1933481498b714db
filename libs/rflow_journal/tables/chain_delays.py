"""The schema behind `rflow_journal.chain_delays`."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.tables.base import Base, RunId


class ChainDelayTable(Base):
    __tablename__ = "chain_delays"
    __table_args__ = (Index("chain_delays_due", "chain_id", "until"),)

    run_id: Mapped[RunId] = mapped_column(primary_key=True)
    chain_id: Mapped[int]
    until: Mapped[datetime]
