"""Reads what a Safe has executed at nonces that the journal does not know, and our proposals that wait in its queue."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from uuid_utils.compat import uuid7

from rflow_chain.errors import ChainError
from rflow_chain.hexes import to_bytes
from rflow_chain.log_filters import Wanted
from rflow_chain.safes import reading, reports
from rflow_chain.safes.calls import SafeCall, SafeTransaction
from rflow_chain.safes.reports import Execution
from rflow_chain.wide_logs import read_wide
from rflow_engine.recovery import leftovers, unpacking
from rflow_executor.books.recovery.ground import Ground
from rflow_journal import account_sends, found, nonces
from rflow_journal.base import Connection
from rflow_journal.found import FoundTransaction
from rflow_journal.job_documents import ScannedAccount
from rflow_journal.statuses import Carriage


async def scan(ground: Ground, account: ScannedAccount) -> None:
    node = ground.node
    safe = account["address"]
    place = (account["chain_id"], safe)
    database = ground.context.database
    executed = await reading.nonce_after(node, safe, ground.confirmed)
    used = await reading.nonce_after(node, safe, ground.head.number)
    queued = await _queued(ground, account, used)
    earlier = {tx.nonce: tx for tx in await database.transact(found.unsettled, *place)}
    known = await database.transact(nonces.known, *place)
    # Lower nonces that the journal lacks are other people's: a proposal takes none below its last.
    lowest = min(
        [
            known[-1].stop if known else 0,
            await database.transact(account_sends.next_unused_nonce, *place),
            *earlier,
        ]
    )
    seen = await _executed(ground, account, range(lowest, executed)) | queued

    async def write(db: Connection) -> int:
        taken = await nonces.taken(db, *place, [*seen, *range(executed, used)])
        transactions = []
        for nonce, tx in seen.items():
            before = earlier.get(nonce)
            is_same = before is not None and leftovers.proposal_hash(before) == leftovers.proposal_hash(tx)
            if before and is_same:
                transactions.append(replace(tx, id=before.id))
            elif nonce not in taken and (before or not any(nonce in each for each in known)):
                transactions.append(tx)
        kept = {tx.id for tx in transactions}
        await found.remove(
            db,
            [
                tx.id
                for tx in earlier.values()
                if tx.id not in kept and (tx.nonce < executed or tx.nonce in seen)
            ],
        )
        calls = [call for tx in transactions for call in unpacking.new_calls(tx.id, _contents(tx).calls)]
        await found.store(db, transactions, calls)
        return sum(nonce not in taken for nonce in range(executed, used))

    account["pending"] = await database.transact(write)
    account["next_nonce"] = max([executed, *(nonce + 1 for nonce in queued)])


def _contents(tx: FoundTransaction) -> unpacking.Contents:
    return unpacking.of_safe_call(
        tx.sender, SafeCall(tx.to, tx.value, tx.data, bool(tx.via)), Carriage.PROPOSAL
    )


def _proposal(account: ScannedAccount, proposal: SafeTransaction) -> FoundTransaction:
    call = proposal.call
    return FoundTransaction(
        id=uuid7(),
        chain_id=account["chain_id"],
        network=account["network"],
        signer=account["signer"],
        sender=proposal.safe,
        nonce=proposal.nonce,
        payer=proposal.safe,
        carriage=Carriage.PROPOSAL,
        via=call.to if call.is_delegated else None,
        to=call.to,
        value=call.value,
        data=call.data,
        gas_limit=0,
        max_fee=0,
        tip=None,
        raw=b"",
        tx_hash=proposal.hash,
        block_number=None,
        block_hash=None,
        time=None,
        gas_used=0,
        fee=0,
        logs=[],
        is_booked=False,
        is_final=False,
    )


async def _queued(ground: Ground, account: ScannedAccount, first: int) -> dict[int, FoundTransaction]:
    """Our proposals from this nonce on. One that runs code as the Safe is ours only if that is MultiSendCallOnly."""
    context = ground.context
    safe = context.project.safes[account["signer"]]
    proposer = (await context.effects.keys.load(context.project, safe.key)).address
    ours: dict[int, FoundTransaction] = {}
    for listed in await context.effects.safe_service(account["signer"], safe).listed_from(
        safe.address, first
    ):
        call = listed.call
        proposal = SafeTransaction(account["chain_id"], safe.address, listed.nonce, call)
        if not (listed.made_by_rflow_as == proposer or listed.is_of(context.project.name)):
            continue
        if call.is_delegated and not await reading.find_multi_send(ground.node, call.to, ground.head.number):
            continue
        if listed.nonce not in ours or proposal != proposal.rejection:
            ours[listed.nonce] = _proposal(account, proposal)
    return ours


async def _executed(ground: Ground, account: ScannedAccount, wanted: range) -> dict[int, FoundTransaction]:
    """What was executed at these nonces and could be ours. The logs name no nonce, so they are counted back."""
    if not wanted:
        return {}
    safe = account["address"]
    first = await ground.first_block(safe, wanted.start)
    logs = await read_wide(
        ground.node, Wanted([safe], reports.EXECUTION_TOPICS), first, ground.confirmed, ground.head.number
    )
    executions = reports.executions(
        safe, sorted(logs, key=lambda log: (log.block_number, log.tx_index, log.log_index))
    )
    by_nonce: Mapping[int, Execution] = dict(zip(reversed(wanted), reversed(executions), strict=False))
    read = {nonce: await _read(ground, account, nonce, execution) for nonce, execution in by_nonce.items()}
    return {nonce: tx for nonce, tx in read.items() if tx}


async def _read(
    ground: Ground, account: ScannedAccount, nonce: int, execution: Execution
) -> FoundTransaction | None:
    node = ground.node
    log = execution.log
    tx_input = node.parse(
        lambda tx: to_bytes(tx["input"]), await node.rpc.call("eth_getTransactionByHash", log.tx_hash)
    )
    proposals = (
        SafeTransaction(account["chain_id"], account["address"], nonce, call)
        for call in SafeCall.in_executions(tx_input)
    )
    proposal = next((each for each in proposals if each.hash == execution.safe_tx_hash), None)
    if proposal is None or not execution.succeeded:  # it has other gas terms than ours ever have
        return None
    receipt = (await node.receipts([log.tx_hash], or_raise=True)).get(log.tx_hash)
    if receipt is None or receipt.block_hash != log.block_hash:
        raise ChainError(f"network {account['network']}: the node has {log.tx_hash}, but not its receipt")
    return replace(
        _proposal(account, proposal),
        tx_hash=log.tx_hash,
        block_number=log.block_number,
        block_hash=log.block_hash,
        time=datetime.fromtimestamp((await node.header(log.block_number)).timestamp, UTC),
        is_final=log.block_number <= ground.final,
        gas_used=receipt.gas_used,
        logs=leftovers.stored_logs(reports.logs_of_execution(account["address"], execution, receipt.logs)),
    )
