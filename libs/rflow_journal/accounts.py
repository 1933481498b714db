"""One address on one chain: the journal's nonce counter for it, and what executors last saw of it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from rflow_journal.base import Base, Connection, Document, Wei, row, rows


class Account(Base):
    __tablename__ = "lanes"

    chain_id: Mapped[int] = mapped_column(primary_key=True)
    address: Mapped[str] = mapped_column(primary_key=True)
    next_nonce: Mapped[int | None]  # null until the first send, which starts from the chain's count
    frozen: Mapped[Document]  # why it may sign nothing more
    lowest_unmined: Mapped[int | None]  # the lowest open nonce that no known block holds
    balance: Mapped[Wei | None]
    balance_seen_at: Mapped[datetime | None]


class SignerAddress(Base):
    """Only executors hold keys, so they publish the addresses for everyone else."""

    __tablename__ = "signers"

    name: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str]


async def get(db: Connection, chain_id: int, address: str, *, lock: bool = False) -> Account | None:
    query = select(Account).where(Account.chain_id == chain_id, Account.address == address)
    return await row(db, Account, query.with_for_update() if lock else query)


async def list_all(db: Connection) -> Sequence[Account]:
    return await rows(db, Account, select(Account).order_by(Account.chain_id, Account.address))


async def put(db: Connection, chain_id: int, address: str, **values: Any) -> None:
    statement = insert(Account).values(chain_id=chain_id, address=address, **values)
    await db.execute(statement.on_conflict_do_update(index_elements=["chain_id", "address"], set_=values))


async def publish_balance(db: Connection, chain_id: int, address: str, balance: int) -> None:
    await put(db, chain_id, address, balance=balance, balance_seen_at=func.clock_timestamp())


async def publish_lowest_unmined(db: Connection, chain_id: int, address: str, nonce: int | None) -> None:
    await put(db, chain_id, address, lowest_unmined=nonce)


async def publish_address(db: Connection, name: str, address: str) -> None:
    statement = insert(SignerAddress).values(name=name, address=address)
    await db.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"address": address}))


async def forget_address(db: Connection, name: str) -> None:
    await db.execute(delete(SignerAddress).where(SignerAddress.name == name))


async def signer_addresses(db: Connection) -> dict[str, str]:
    return {signer.name: signer.address for signer in await rows(db, SignerAddress, select(SignerAddress))}


class SignerFreeze(Base):
    """An operator's emergency stop. It goes by name, so it holds on every network."""

    __tablename__ = "signer_freezes"

    name: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[Document]


async def freezes(db: Connection) -> dict[str, str]:
    return {freeze.name: freeze.reason for freeze in await rows(db, SignerFreeze, select(SignerFreeze))}


async def freeze(db: Connection, name: str, reason: str) -> None:
    await db.execute(select(Account).with_for_update())  # waits out any signing that is being journaled
    await db.execute(insert(SignerFreeze).values(name=name, reason=reason).on_conflict_do_nothing())


async def unfreeze(db: Connection, name: str, address: str | None) -> None:
    """A lane that met an unknown nonce starts again from the chain's count."""
    await db.execute(delete(SignerFreeze).where(SignerFreeze.name == name))
    statement = update(Account).where(Account.address == address, Account.frozen.is_not(None))
    await db.execute(statement.values(frozen=None, next_nonce=None))


async def is_frozen(db: Connection, address: str) -> bool:
    """A freeze holds on every network, and for every name that the key goes by."""
    if await db.scalar(select(exists().where(Account.address == address, Account.frozen.is_not(None)))):
        return True
    frozen = await freezes(db)
    addresses = await signer_addresses(db) if frozen else {}
    return any(addresses.get(name, address) == address for name in frozen)
