"""The hashes of each chain's recent blocks. Another hash at one of these heights is a reorg."""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, rows


class KnownBlock(Base):
    __tablename__ = "blocks"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    hash: Mapped[str]


async def hashes(db: Connection, chain_id: int) -> dict[int, str]:
    return {
        block.number: block.hash
        for block in await rows(db, KnownBlock, select(KnownBlock).where(KnownBlock.chain_id == chain_id))
    }


async def extend(db: Connection, chain_id: int, oldest: int, ancestor: int, new: Mapping[int, str]) -> None:
    """Keeps those from `oldest` to `ancestor`, and adds the new ones."""
    await db.execute(
        delete(KnownBlock).where(
            KnownBlock.chain_id == chain_id, ~KnownBlock.number.between(oldest, ancestor)
        )
    )
    await db.execute(
        insert(KnownBlock),
        [{"chain_id": chain_id, "number": number, "hash": hash} for number, hash in new.items()],
    )
