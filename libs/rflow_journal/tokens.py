"""What each token of the ledger has said of itself. It is asked once."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal import notify
from rflow_journal.base import Connection, rows, select_record
from rflow_journal.notify import Topic
from rflow_journal.tables.ledger import TokenTable


@dataclass(frozen=True, slots=True)
class Token:
    chain_id: int
    address: str
    is_read: bool
    decimals: int | None
    symbol: str | None


async def note(db: Connection, seen: Collection[tuple[int, str]]) -> None:
    """Has an executor ask those of these tokens that are new. Each is a chain's id and an address."""
    if seen:
        values = [{"chain_id": chain_id, "address": address} for chain_id, address in sorted(seen)]
        if (await db.execute(insert(TokenTable).values(values).on_conflict_do_nothing())).rowcount:
            await notify.send(db, Topic.BOOKS)


async def list_all(db: Connection, *, only_unread: bool = False) -> list[Token]:
    query = select_record(Token, TokenTable)
    return await rows(db, Token, query.where(~TokenTable.is_read) if only_unread else query)


async def store(db: Connection, token: Token, decimals: int | None, symbol: str | None) -> None:
    statement = update(TokenTable).where(
        TokenTable.chain_id == token.chain_id, TokenTable.address == token.address
    )
    await db.execute(statement.values(is_read=True, decimals=decimals, symbol=symbol))
