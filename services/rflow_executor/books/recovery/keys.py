"""Reads each nonce of a key that the journal does not know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import UUID

from uuid_utils.compat import uuid7

from rflow_chain.errors import ChainError, ChainMoved
from rflow_chain.hexes import to_bytes
from rflow_chain.past_transactions import PastTransaction, count_after
from rflow_chain.records import Call, Receipt
from rflow_engine.recovery import leftovers, unpacking
from rflow_engine.sends import sweeps
from rflow_engine.sends.proof import is_call_of
from rflow_executor.books.recovery.ground import Ground
from rflow_journal import account_sends, found, nonces, notify, sends
from rflow_journal.base import Connection
from rflow_journal.found import FoundTransaction
from rflow_journal.job_documents import ScannedAccount
from rflow_journal.notify import Topic
from rflow_journal.sends import NewSendAttempt, Send
from rflow_journal.statuses import Carriage, SendStatus

_AT_ONCE = 500


@dataclass(frozen=True)
class _Known:
    ranges: list[range]
    lowest: int | None
    in_flight: set[int]
    unsettled: dict[int, FoundTransaction]  # by nonce


async def _read_known(db: Connection, account: ScannedAccount) -> _Known:
    place = (account["chain_id"], account["address"])
    return _Known(
        await nonces.known(db, *place),
        await nonces.lowest(db, *place),
        {send.nonce for send in await account_sends.pending(db, *place) if send.nonce is not None},
        {tx.nonce: tx for tx in await found.unsettled(db, *place)},
    )


async def scan(ground: Ground, account: ScannedAccount) -> None:
    """The chain is asked before the journal, so that nothing which a running signer sends meanwhile looks unknown."""
    node = ground.node
    address = account["address"]
    mined = await node.transaction_count(address, ground.confirmed)
    pooled = max([await node.transaction_count(address, block) for block in (ground.head.number, "pending")])
    known = await ground.context.database.transact(_read_known, account)
    # One that still stands where it was found need not be searched for.
    receipts = await node.receipts([tx.tx_hash for tx in known.unsettled.values()])
    standing = [
        tx
        for tx in known.unsettled.values()
        if tx.tx_hash in receipts and receipts[tx.tx_hash].block_hash == tx.block_hash
    ]
    await ground.context.database.transact(
        found.note_final, [tx.id for tx in standing if (tx.block_number or 0) <= ground.final]
    )
    moved = known.unsettled.keys() - {tx.nonce for tx in standing}
    floors = [each.start for each in known.ranges[:1]] + ([] if known.lowest is None else [known.lowest])
    floor = min(floors, default=None)
    if floor is None or account["derived_by"]:  # what the key did before rflow had it is nobody's payment
        floor = await count_after(node, address, await ground.first_block(address, 0) - 1)
    unknown = _missing(known.ranges, floor or 0, mined)
    wanted = sorted({*unknown, *(nonce for nonce in (*known.in_flight, *moved) if nonce < mined)})

    located: dict[int, PastTransaction] = {}
    for start in range(0, len(wanted), _AT_ONCE):
        part = wanted[start : start + _AT_ONCE]
        found_now = await ground.finder.find(
            address, part, await ground.first_block(address, part[0]), ground.confirmed
        )
        await _store(ground, account, found_now, known.unsettled)
        located |= found_now
    # Without the old state nothing says which nonce was rflow's first. Every block since then has been read instead.
    is_all_read = floor is None and ground.finder.blocks_left > 0
    if (lost := [nonce for nonce in unknown if nonce not in located]) and not is_all_read:
        account["problem"] = (
            f"the node does not show what used nonce {lost[0]}. Add an archive node to its rpc"
        )
    highest = max([pooled, *(nonce + 1 for nonce in known.unsettled)])
    account["next_nonce"] = mined
    account["pending"] = len(await pending_nonces(ground, account, highest))


async def pending_nonces(ground: Ground, account: ScannedAccount, end: int) -> list[int]:
    """Those from the account's next one up to `end` that no send has."""
    unconfirmed = range(account["next_nonce"], end)
    taken = await ground.context.database.transact(
        nonces.taken, account["chain_id"], account["address"], unconfirmed
    )
    return [nonce for nonce in unconfirmed if nonce not in taken]


def _missing(known: Sequence[range], first: int, end: int) -> list[int]:
    starts = [first, *(each.stop for each in known)]
    ends = [*(each.start for each in known), end]
    return [
        nonce
        for start, stop in zip(starts, ends, strict=True)
        for nonce in range(max(start, first), min(stop, end))
    ]


async def _store(
    ground: Ground,
    account: ScannedAccount,
    located: Mapping[int, PastTransaction],
    earlier: Mapping[int, FoundTransaction],
) -> None:
    node = ground.node
    hashes = [tx.hash for tx in located.values()]
    receipts = await node.receipts(hashes, or_raise=True)
    for block_hash in {tx.block_hash for tx in located.values() if tx.hash not in receipts}:
        receipts |= await node.block_receipts(block_hash, hashes)
    for tx in located.values():
        if tx.hash not in receipts:
            raise ChainError(f"network {account['network']}: the node has {tx.hash}, but not its receipt")
        if receipts[tx.hash].block_hash != tx.block_hash:
            raise ChainMoved(f"network {account['network']}: a reorg came while it was read. Try again")
    replies = await node.rpc.each([("eth_getRawTransactionByHash", [tx_hash]) for tx_hash in hashes])
    raws = {
        tx_hash: to_bytes(reply)
        for tx_hash, reply in zip(hashes, replies, strict=True)
        if isinstance(reply, str)
    }

    async def write(db: Connection) -> None:
        taken = await nonces.taken(db, account["chain_id"], account["address"], located)
        attempts = await sends.attempts_of(db, [send.id for send in taken.values()])
        transactions = []
        calls = []
        for nonce, tx in located.items():
            send = taken.get(nonce)
            before = earlier.get(nonce)
            raw = raws.get(tx.hash, b"")
            if before and before.tx_hash != tx.hash:
                await found.remove(db, [before.id])
                before = None
            if send and not before and any(each.tx_hash == tx.hash for each in attempts[send.id]):
                continue
            if send and not before and (attempt := _as_attempt(send, len(attempts[send.id]) + 1, tx, raw)):
                await sends.add_attempts(db, [attempt])
                await notify.send(db, Topic.SENDS)
            elif not send or before or send.status in (SendStatus.PENDING, SendStatus.REPLACED):
                contents = unpacking.of_transaction(
                    ground.projects, account["network"], tx.call, receipts[tx.hash]
                )
                transactions.append(
                    _found(before.id if before else uuid7(), account, tx, receipts[tx.hash], contents, raw)
                )
                transactions[-1] = replace(transactions[-1], is_final=tx.block_number <= ground.final)
                calls += unpacking.new_calls(transactions[-1].id, contents.calls)
        await found.store(db, transactions, calls)

    await ground.context.database.transact(write)


def _as_attempt(send: Send, number: int, tx: PastTransaction, raw: bytes) -> NewSendAttempt | None:
    """The transaction as one that was signed for a send in flight after the backup, if it is its call or a no-op."""
    is_noop = tx.call == Call(send.sender, send.sender, 0, b"")
    if send.status != SendStatus.PENDING or not (is_noop or is_call_of(send, tx.call)):
        return None
    value = tx.call.value if sweeps.is_of_coin(send) and not is_noop else None
    return NewSendAttempt(send.id, number, tx.hash, raw, is_noop, tx.gas_limit, tx.max_fee, tx.tip, value)


def _found(
    found_id: UUID,
    account: ScannedAccount,
    tx: PastTransaction,
    receipt: Receipt,
    contents: unpacking.Contents,
    raw: bytes,
) -> FoundTransaction:
    return FoundTransaction(
        id=found_id,
        chain_id=account["chain_id"],
        network=account["network"],
        signer=account["signer"],
        sender=account["address"],
        nonce=tx.nonce,
        payer=contents.payer,
        carriage=contents.carriage,
        via=contents.via,
        to=tx.call.to,
        value=tx.call.value,
        data=tx.call.data,
        gas_limit=tx.gas_limit,
        max_fee=tx.max_fee,
        tip=tx.tip,
        raw=raw,
        tx_hash=tx.hash,
        block_number=tx.block_number,
        block_hash=tx.block_hash,
        time=datetime.fromtimestamp(tx.timestamp, UTC),
        gas_used=receipt.gas_used,
        fee=receipt.fee,
        logs=[] if contents.carriage == Carriage.EXECUTION else leftovers.stored_logs(receipt.logs),
        is_booked=False,
        is_final=False,
    )
