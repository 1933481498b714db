"""The contracts that each factory has made, and how far its logs have been read."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, among, rows


class FactoryScan(Base):
    __tablename__ = "factory_scans"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    factory: Mapped[str] = mapped_column(primary_key=True)
    block: Mapped[int]


class Child(Base):
    __tablename__ = "factory_children"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    factory: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)
    block: Mapped[int]


async def scanned_block(db: Connection, chain_id: int, factory: str) -> int | None:
    return await db.scalar(
        select(FactoryScan.block).where(FactoryScan.chain_id == chain_id, FactoryScan.factory == factory)
    )


async def children(
    db: Connection, chain_id: int, factory: str, only: Collection[str] | None = None
) -> dict[str, int]:
    """The block that each was made in, by address."""
    query = select(Child).where(Child.chain_id == chain_id, Child.factory == factory)
    found = await rows(db, Child, query if only is None else query.where(among(Child.address, only)))
    return {child.address: child.block for child in found}


async def advance(db: Connection, chain_id: int, factory: str, block: int, born: Mapping[str, int]) -> None:
    key = {"chain_id": chain_id, "factory": factory}
    statement = insert(FactoryScan).values(block=block, **key)
    await db.execute(statement.on_conflict_do_update(index_elements=list(key), set_={"block": block}))
    if born:
        await db.execute(
            insert(Child).on_conflict_do_nothing(),
            [{**key, "address": address, "block": at} for address, at in born.items()],
        )


async def rewind(db: Connection, chain_id: int, block: int) -> None:
    await db.execute(
        update(FactoryScan)
        .where(FactoryScan.chain_id == chain_id, FactoryScan.block > block)
        .values(block=block)
    )
    await db.execute(delete(Child).where(Child.chain_id == chain_id, Child.block > block))
