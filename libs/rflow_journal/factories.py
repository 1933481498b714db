"""The contracts that each factory has made, and how far its logs have been read."""

from collections.abc import Collection, Mapping

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal.base import Connection, among
from rflow_journal.tables.factories import FactoryChildTable, FactoryScanTable


async def scanned_block(db: Connection, chain_id: int, factory: str) -> int | None:
    return await db.scalar(
        select(FactoryScanTable.block).where(
            FactoryScanTable.chain_id == chain_id, FactoryScanTable.factory == factory
        )
    )


async def children(
    db: Connection, chain_id: int, factory: str, only: Collection[str] | None = None
) -> dict[str, int]:
    """The block that each child was made in, by address."""
    query = select(FactoryChildTable.address, FactoryChildTable.block).where(
        FactoryChildTable.chain_id == chain_id, FactoryChildTable.factory == factory
    )
    if only is not None:
        query = query.where(among(FactoryChildTable.address, only))
    return dict((await db.execute(query)).all())


async def advance(db: Connection, chain_id: int, factory: str, block: int, born: Mapping[str, int]) -> None:
    key = {"chain_id": chain_id, "factory": factory}
    statement = insert(FactoryScanTable).values(block=block, **key)
    await db.execute(statement.on_conflict_do_update(index_elements=list(key), set_={"block": block}))
    if born:
        await db.execute(
            insert(FactoryChildTable).on_conflict_do_nothing(),
            [{**key, "address": address, "block": at} for address, at in born.items()],
        )


async def rewind(db: Connection, chain_id: int, block: int) -> None:
    await db.execute(
        update(FactoryScanTable)
        .where(FactoryScanTable.chain_id == chain_id, FactoryScanTable.block > block)
        .values(block=block)
    )
    await db.execute(
        delete(FactoryChildTable).where(
            FactoryChildTable.chain_id == chain_id, FactoryChildTable.block > block
        )
    )
