"""Reads the chain afresh, and accounts for each of our nonces, transfers and balances there."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from rflow_chain.errors import ChainMoved
from rflow_chain.past_transactions import TransactionFinder, count_after
from rflow_chain.safes import reading
from rflow_executor.books import balances, periods, tallies, unattended
from rflow_executor.books.findings import Findings, new_report
from rflow_executor.books.periods import Stretch, Subjects
from rflow_executor.books.progress import JobContext
from rflow_executor.books.slices import SliceCheck
from rflow_executor.books.tallies import Tally
from rflow_executor.books.unattended import Closing
from rflow_journal import ledger, ledger_queries, nonces, tokens
from rflow_journal.job_documents import BooksReport, Holding
from rflow_journal.ledger import NATIVE
from rflow_values.errors import RflowError

_LINES_A_SLICE = 10_000
_MOST_LOOKED_UP = 50  # of an account's unknown nonces
_MOST_BLOCKS_READ = 200  # for those, where the node lacks the state to search by
_LOOKS_AT_SEND_LOOPS = 40
_BETWEEN_LOOKS = 0.25


async def reconcile(context: JobContext) -> BooksReport:
    if count := await context.database.transact(ledger.count_unbooked):
        raise RflowError(f"the ledger still lacks {count} send(s) of an earlier release. Try again later")
    report = new_report()
    networks = periods.networks_of(context.project, context.job.request)
    for place, network in enumerate(networks):
        stretch = await periods.stretch_of(context, network, context.job.request)
        stretch, before = await unattended.go_on_from_last(context, stretch)
        share = range(100 * place // len(networks), 100 * (place + 1) // len(networks))
        await _reconcile_on(context, await _until_decided(context, stretch), before, report, share)
    await context.database.transact(unattended.add_earlier, context.job, report)
    return report


async def _until_decided(context: JobContext, stretch: Stretch) -> Stretch:
    """The stretch once send loops have caught up with it. If they do not, it ends before what they have left."""
    for looks_left in reversed(range(_LOOKS_AT_SEND_LOOPS if stretch.first <= stretch.last else 0)):
        pending = await context.database.transact(nonces.lowest_pending, stretch.chain_id)
        if not await _has_used_any(stretch, pending, stretch.last):
            break
        if looks_left:
            await asyncio.sleep(_BETWEEN_LOOKS)
            continue
        low = stretch.first - 1
        high = stretch.last
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if await _has_used_any(stretch, pending, middle) else (middle, high)
        return replace(stretch, last=low)
    return stretch


async def _has_used_any(stretch: Stretch, pending: Mapping[tuple[str, bool], int], block: int) -> bool:
    for (address, is_safe), nonce in pending.items():
        count = await count_after(stretch.node, address, block)
        if (
            count is not None
            and (await reading.nonce_after(stretch.node, address, block) if is_safe else count) > nonce
        ):
            return True
    return False


async def _reconcile_on(
    context: JobContext, stretch: Stretch, before: Closing, report: BooksReport, percents: range
) -> None:
    """A node that keeps only recent state has forgotten how the stretch began, but `before` may have that."""
    database = context.database
    subjects = await database.transact(
        periods.subjects_of, context.project, stretch, context.job.request["signer"]
    )
    findings = Findings(report, stretch.network, subjects.signers)
    if stretch.last < stretch.asked_last and context.job.subject is None:
        why = f"the blocks after {stretch.last} are not confirmed, or hold a send that is not decided"
        findings.add("unchecked", "blocks", "", why)
    read = await balances.range_of(stretch)
    report["ranges"].append(read)
    if stretch.last < stretch.first - 1:  # with no new block, the next round still needs its closing balances
        return

    for account in subjects.former:
        if await reading.is_safe(stretch.node, account, stretch.head.number):
            subjects.safes.add(account)
    tally = Tally()
    first = stretch.first
    while first <= stretch.last:
        last = await database.transact(
            ledger_queries.block_after, stretch.chain_id, first, stretch.last, _LINES_A_SLICE
        )
        stored = await database.transact(tallies.read_stored, stretch.chain_id, first, last)
        await SliceCheck(stretch, subjects, findings, tally).check(stored, first, last)
        first = last + 1
        context.percent = percents.start + len(percents) * (first - stretch.first) // (
            stretch.last - stretch.first + 2
        )

    finder = TransactionFinder(stretch.node, subjects.signers, _MOST_BLOCKS_READ)
    for key in subjects.signers.keys() - subjects.safes:
        opening = await count_after(stretch.node, key, stretch.first - 1)
        opening = before.nonces.get(key) if opening is None else opening
        closing = await count_after(stretch.node, key, stretch.last)
        if closing is not None:
            read["nonces"][key] = closing
        if opening is None or closing is None:
            findings.add(
                "unchecked", "nonces", key, "the node lacks the state that shows which nonces it used"
            )
        else:
            missing = [nonce for nonce in range(opening, closing) if nonce not in tally.nonces[key]]
            await _list_unknown(stretch, finder, key, missing, findings, tally)
    await _list_strange(stretch, tally, findings)

    pairs = {(account, token) for account in subjects.named for token in subjects.tokens}
    pairs |= {(account, NATIVE) for account in subjects.signers} | tally.change.keys()
    holdings = await balances.holdings_of(stretch, subjects, sorted(pairs))
    _check_balances(holdings, before.balances, subjects, tally, findings)
    report["holdings"] += [each for each in holdings if each["account"] in subjects.named]
    await database.transact(tokens.note, {(stretch.chain_id, token) for _, token in pairs if token != NATIVE})
    if (await stretch.node.header(stretch.last)).hash != read["block_hash"]:
        raise ChainMoved(f"network {stretch.network}: a reorg came while it was read. Try again")


async def _list_unknown(
    stretch: Stretch,
    finder: TransactionFinder,
    key: str,
    missing: list[int],
    findings: Findings,
    tally: Tally,
) -> None:
    located = await finder.find(key, missing[:_MOST_LOOKED_UP], stretch.first, stretch.last)
    receipts = await stretch.node.receipts([tx.hash for tx in located.values()])
    for nonce in missing:
        why = f"nonce {nonce} was used by a transaction that the journal does not know"
        if (tx := located.get(nonce)) is None:
            findings.add("differences", "unknown_transaction", key, why)
            continue
        if receipt := receipts.get(tx.hash):
            tally.change[key, NATIVE] -= receipt.fee + tx.call.value * receipt.succeeded
        findings.add(
            "differences",
            "unknown_transaction",
            key,
            f"{why}, to {tx.call.to or 'make a contract'}",
            token=NATIVE if tx.call.value else None,
            amount=tx.call.value or None,
            tx_hash=tx.hash,
            block=tx.block_number,
        )


async def _list_strange(stretch: Stretch, tally: Tally, findings: Findings) -> None:
    replies = await stretch.node.rpc.each(
        [("eth_getTransactionByHash", [tx_hash]) for tx_hash in tally.strange]
    )
    for (tx_hash, moves), tx in zip(tally.strange.items(), replies, strict=True):
        for (_, account, _, token, amount, party), block in moves:
            is_anothers = isinstance(tx, dict) and tx["from"].lower() != account.lower()
            kind = "unknown_transfer"
            why = f"tokens went to {party} in a transaction that the journal does not know"
            if is_anothers and tx_hash not in tally.by_safes:
                kind = "allowance_used"
                why = f"tokens went to {party} in somebody else's transaction, as through an allowance"
            findings.add(
                "differences", kind, account, why, token=token, amount=amount, tx_hash=tx_hash, block=block
            )


def _check_balances(
    holdings: list[Holding],
    before: Mapping[tuple[str, str], int | None],
    subjects: Subjects,
    tally: Tally,
    findings: Findings,
) -> None:
    # Such a token is the coin itself, perhaps in other units.
    mirrored = {
        account for account, token in tally.change if token != NATIVE and token not in subjects.contracts
    }
    for each in holdings:
        account = each["account"]
        token = each["token"]
        if each["opening"] is None:
            each["opening"] = before.get((account, token))
        if each["opening"] is None or each["closing"] is None:
            findings.add(
                "unchecked",
                "balance",
                account,
                "the node lacks the state that shows its balance",
                token=token,
            )
        elif account in mirrored and token not in subjects.contracts:
            findings.add(
                "unchecked",
                "balance",
                account,
                "coin has also moved as its chain's `coin_token`",
                token=token,
            )
        elif (more := each["closing"] - each["opening"] - tally.change[account, token]) > 0:
            findings.add(
                "unasked", "balance", account, "it has gained this with no log", token=token, amount=more
            )
        elif more:
            why = "its closing balance is this much less than the opening one and the lines give"
            findings.add("differences", "balance", account, why, token=token, amount=-more)
