"""The hashes of each chain's recent blocks. Another hash at one of these heights is a reorg."""

from collections.abc import Mapping

from sqlalchemy import bindparam, delete, insert, select

from rflow_journal.base import Connection
from rflow_journal.tables.blocks import BlockTable


async def hashes(db: Connection, chain_id: int) -> dict[int, str]:
    """The hash of each known block, by number."""
    query = select(BlockTable.number, BlockTable.hash).where(BlockTable.chain_id == chain_id)
    return dict((await db.execute(query)).all())


_TRIM = delete(BlockTable).where(
    BlockTable.chain_id == bindparam("chain_id"),
    ~BlockTable.number.between(bindparam("oldest"), bindparam("ancestor")),
)
_ADD = insert(BlockTable)


async def extend(db: Connection, chain_id: int, oldest: int, ancestor: int, new: Mapping[int, str]) -> None:
    """Keeps the known blocks from `oldest` to `ancestor`, and adds the new ones."""
    await db.execute(_TRIM, {"chain_id": chain_id, "oldest": oldest, "ancestor": ancestor})
    await db.execute(
        _ADD, [{"chain_id": chain_id, "number": number, "hash": hash} for number, hash in new.items()]
    )
