"""One address on one chain: the journal's nonce counter for it, and what executors last saw of it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import Executable, bindparam, delete, select, union, update
from sqlalchemy.dialects.postgresql import insert

from rflow_journal import locks
from rflow_journal.base import Connection, among, now, row, rows, select_record
from rflow_journal.locks import Gate
from rflow_journal.tables.accounts import (
    AccountTable,
    AddressFreezeTable,
    SignerAddressTable,
    SignerFreezeTable,
)
from rflow_journal.tables.address_sets import AddressSetTable
from rflow_journal.tables.sends import SendTable


@dataclass(frozen=True, slots=True)
class Account:
    chain_id: int
    address: str
    next_nonce: int | None  # null until the first send, which starts from the chain's count
    frozen: str | None  # why it may sign nothing more
    lowest_unmined: int | None  # the lowest open nonce that no known block holds
    balance: int | None
    balance_seen_at: datetime | None
    derived_by: str | None  # the set that it is of


@dataclass(frozen=True, slots=True)
class Frozen:
    """The addresses that may sign nothing, and pay nothing."""

    addresses: set[str]
    is_everything: bool  # a frozen name has no address yet, so it may be any

    def __contains__(self, address: str | None) -> bool:
        return address is not None and (self.is_everything or address in self.addresses)


_IS_OF_A_KEY = AccountTable.derived_by.is_(None)


_ONE = select_record(Account, AccountTable).where(
    AccountTable.chain_id == bindparam("chain_id"), AccountTable.address == bindparam("address")
)
_ONE_LOCKED = _ONE.with_for_update()


async def get(db: Connection, chain_id: int, address: str) -> Account | None:
    return await row(db, Account, _ONE, {"chain_id": chain_id, "address": address})


async def lock(db: Connection, chain_id: int, address: str) -> Account | None:
    """The account, locked. A freeze is then either committed, or waits for this transaction."""
    account = await row(db, Account, _ONE_LOCKED, {"chain_id": chain_id, "address": address})
    await locks.pass_gate(db, Gate.SIGNING)  # before its first nonce, an account may have no row to lock
    return account


async def wait_out_signing(db: Connection, address: str | None) -> None:
    """Waits for each nonce and signature that is being journaled for the address, or for any if that is not known."""
    query = select(AccountTable.address).order_by(AccountTable.chain_id).with_for_update()
    await db.execute(query.where(AccountTable.address == address if address else _IS_OF_A_KEY))
    await locks.close_gate(db, Gate.SIGNING)


_ALL = (
    select_record(Account, AccountTable)
    .where(_IS_OF_A_KEY | AccountTable.frozen.is_not(None))
    .order_by(AccountTable.chain_id, AccountTable.address)
)


async def list_all(db: Connection) -> Sequence[Account]:
    """Of derived addresses, only the frozen ones."""
    return await rows(db, Account, _ALL)


async def ours_among(db: Connection, chain_id: int, addresses: Collection[str]) -> set[str]:
    """Those of these addresses that are a signer's, or have been."""
    used = select(AccountTable.address).where(
        AccountTable.chain_id == chain_id, among(AccountTable.address, addresses), _IS_OF_A_KEY
    )
    named = select(SignerAddressTable.address).where(among(SignerAddressTable.address, addresses))
    return set(await db.scalars(union(used, named)))


@cache
def _putting(*names: str) -> Executable:
    statement = insert(AccountTable)
    changes = {name: statement.excluded[name] for name in names}
    return statement.on_conflict_do_update(index_elements=["chain_id", "address"], set_=changes)


async def _put(db: Connection, chain_id: int, address: str, **values: object) -> None:
    await db.execute(_putting(*values), {"chain_id": chain_id, "address": address, **values})


async def set_next_nonce(
    db: Connection, chain_id: int, address: str, nonce: int, derived_by: str | None
) -> None:
    await _put(db, chain_id, address, next_nonce=nonce, derived_by=derived_by)


async def note_accounted_for(
    db: Connection, chain_id: int, address: str, nonce: int, derived_by: str | None
) -> None:
    """Every nonce below this one is known now, so the account goes on from there."""
    await _put(db, chain_id, address, next_nonce=nonce, derived_by=derived_by, frozen=None)


async def freeze_for_unknown_nonce(db: Connection, chain_id: int, address: str, reason: str) -> None:
    await _put(db, chain_id, address, frozen=reason)


async def publish_balance(db: Connection, chain_id: int, address: str, balance: int) -> None:
    await _put(db, chain_id, address, balance=balance, balance_seen_at=await now(db))


async def publish_lowest_unmined(db: Connection, chain_id: int, address: str, nonce: int | None) -> None:
    await _put(db, chain_id, address, lowest_unmined=nonce)


async def publish_address(db: Connection, name: str, address: str) -> None:
    statement = insert(SignerAddressTable).values(name=name, address=address)
    await db.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"address": address}))


async def forget_address(db: Connection, name: str) -> None:
    await db.execute(delete(SignerAddressTable).where(SignerAddressTable.name == name))


_SIGNER_ADDRESSES = select(SignerAddressTable.name, SignerAddressTable.address)
_FROZEN_NAMES = select(SignerFreezeTable.name, SignerFreezeTable.reason)


async def signer_addresses(db: Connection) -> dict[str, str]:
    """The address that executors have published for each signer's name."""
    return dict((await db.execute(_SIGNER_ADDRESSES)).all())


async def frozen_names(db: Connection) -> dict[str, str]:
    """The reason for each freeze that an operator gave by name."""
    return dict((await db.execute(_FROZEN_NAMES)).all())


async def freezes(db: Connection) -> dict[str, str]:
    """The reason for the operator's freeze of each name, whether it was given for that name or for its key."""
    named = await frozen_names(db)
    addresses = await signer_addresses(db)
    by_address = dict((await db.execute(select(AddressFreezeTable.address, AddressFreezeTable.reason))).all())
    by_address |= {addresses[name]: reason for name, reason in named.items() if name in addresses}
    return {name: by_address[address] for name, address in addresses.items() if address in by_address} | named


async def pools_of_freezes(db: Connection) -> dict[str, str]:
    """For each name that was frozen only with a pool, that pool. A frozen pool has its own name."""
    query = select(SignerFreezeTable.name, SignerFreezeTable.pool)
    return {name: pool for name, pool in await db.execute(query) if pool}


async def freeze(db: Connection, name: str, reason: str, pool: str | None = None) -> None:
    """Stops the signer of this name. A freeze of its own outlasts that of a pool."""
    statement = insert(SignerFreezeTable).values(name=name, reason=reason, pool=pool)
    await db.execute(
        statement.on_conflict_do_update(
            index_elements=["name"],
            set_={"reason": reason, "pool": None},
            where=SignerFreezeTable.pool.is_not(None) & statement.excluded.pool.is_(None),
        )
    )
    await pin_freezes(db)


async def reword_freeze(db: Connection, name: str, reason: str) -> None:
    await db.execute(update(SignerFreezeTable).where(SignerFreezeTable.name == name).values(reason=reason))


async def freeze_pool(db: Connection, name: str, members: Iterable[str], reason: str) -> None:
    for each in (name, *members):
        await freeze(db, each, reason, name)


async def pin_freezes(db: Connection) -> None:
    """Makes each frozen name's freeze that of its address too, so that it outlasts the name."""
    frozen = select(SignerAddressTable.address, SignerFreezeTable.reason).join(
        SignerFreezeTable, SignerFreezeTable.name == SignerAddressTable.name
    )
    await db.execute(
        insert(AddressFreezeTable).from_select(["address", "reason"], frozen).on_conflict_do_nothing()
    )


async def forget_freeze(db: Connection, name: str) -> None:
    """Drops the freeze of a name that has left the file. That of its address stays."""
    await db.execute(delete(SignerFreezeTable).where(SignerFreezeTable.name == name))


async def unfreeze(db: Connection, name: str, address: str | None, derived_set: str | None = None) -> None:
    """Lifts the freeze of the name, and that of its address unless another of its names is frozen.

    An account that met an unknown nonce starts again from the chain's count.
    """
    await db.execute(delete(SignerFreezeTable).where(SignerFreezeTable.name == name))
    await db.execute(delete(AddressFreezeTable).where(AddressFreezeTable.address == address))
    await pin_freezes(db)
    is_its = AccountTable.derived_by == derived_set if derived_set else AccountTable.address == address
    statement = update(AccountTable).where(is_its, AccountTable.frozen.is_not(None))
    await db.execute(statement.values(frozen=None, next_nonce=None))


@cache
def _frozen_addresses() -> Executable:
    met_stranger = select(AccountTable.address).where(AccountTable.frozen.is_not(None))
    by_name = select(SignerAddressTable.address).select_from(SignerFreezeTable)
    by_name = by_name.outerjoin(SignerAddressTable, SignerAddressTable.name == SignerFreezeTable.name)
    by_name = by_name.where(SignerFreezeTable.pool.is_distinct_from(SignerFreezeTable.name))
    # Of an hd signer's addresses, only those that have something to send need be known.
    sweeping = select(SendTable.sender).join(AddressSetTable, AddressSetTable.name == SendTable.key_set)
    sweeping = sweeping.where(
        ~SendTable.final, SendTable.key_set.is_not(None), AddressSetTable.frozen.is_not(None)
    )
    return union(met_stranger, select(AddressFreezeTable.address), by_name, sweeping)


async def frozen(db: Connection) -> Frozen:
    """A freeze holds on every network, and for every name that the address goes by."""
    found = set(await db.scalars(_frozen_addresses()))
    return Frozen(set(filter(None, found)), is_everything=None in found)
