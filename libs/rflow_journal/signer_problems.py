"""What executors have found wrong with the contracts that signers rely on. Admin calls no chain, so it reads this."""

from dataclasses import dataclass

from sqlalchemy import delete

from rflow_journal import bulk
from rflow_journal.base import Connection, rows, select_record
from rflow_journal.tables.accounts import SignerProblemTable


@dataclass(frozen=True, slots=True)
class SignerProblems:
    name: str
    chain_id: int
    messages: list[str]


async def publish(db: Connection, chain_id: int, messages: dict[str, list[str]]) -> None:
    """Replaces what is known for the chain with these messages, by signer."""
    await db.execute(delete(SignerProblemTable).where(SignerProblemTable.chain_id == chain_id))
    found = [SignerProblems(name, chain_id, own) for name, own in messages.items() if own]
    await bulk.insert(db, SignerProblemTable, SignerProblems, found, "ON CONFLICT DO NOTHING")


async def list_all(db: Connection) -> list[SignerProblems]:
    return await rows(db, SignerProblems, select_record(SignerProblems, SignerProblemTable))
