"""Compares the journal's transactions and lines in some blocks with the chain's receipts and logs."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence

from rflow_chain.errors import ChainError
from rflow_chain.log_filters import MOST_VALUES, Narrowing, Wanted
from rflow_chain.records import Log, Receipt
from rflow_chain.safes import reports
from rflow_chain.safes.calls import SafeCall, SafeTransaction
from rflow_chain.tokens import TRANSFER
from rflow_chain.wide_logs import read_wide
from rflow_engine.ledger import movements
from rflow_executor.books.findings import Findings, Heading
from rflow_executor.books.periods import Stretch, Subjects
from rflow_executor.books.tallies import Move, Stored, Tally
from rflow_journal.found import FoundTransaction
from rflow_journal.ledger import NATIVE
from rflow_journal.ledger_queries import Movement
from rflow_journal.nonces import DecidedNonce
from rflow_journal.statuses import Carriage, LineKind, SendStatus


def _move_of(line: Movement) -> Move:
    return line.tx_hash, line.account, line.kind, line.token, line.amount, line.counterparty


def _signed(line: Movement) -> int:
    return line.amount if line.kind == LineKind.RECEIPT else -line.amount


class SliceCheck:
    def __init__(self, stretch: Stretch, subjects: Subjects, findings: Findings, tally: Tally) -> None:
        self._stretch = stretch
        self._subjects = subjects
        self._findings = findings
        self._tally = tally

    async def check(self, stored: Stored, first: int, last: int) -> None:
        ours = self._subjects.signers
        lines = [line for line in stored.lines if line.account in ours and line.kind != LineKind.ALLOWANCE]
        decided = [each for each in stored.decided if each.sender in ours or each.payer in ours]
        strays = [tx for tx in stored.found if tx.sender in ours or tx.payer in ours]
        made = [each for each in decided if each.status != SendStatus.REPLACED or each.is_signed]
        receipts = await self._stretch.node.receipts(
            list({each.tx_hash for each in made} | {tx.tx_hash for tx in strays})
        )
        self._findings.report["transactions"] += len(receipts)
        absent = await self._check_places(made, receipts)
        for each in made:
            if each.tx_hash not in absent:
                self._tally.nonces[each.sender].add(each.nonce)
        absent |= self._check_strays(strays, {each.tx_hash for each in made}, receipts, stored.without_run)

        lines = [line for line in lines if line.tx_hash not in absent]
        for line in lines:
            self._tally.change[line.account, line.token] += _signed(line)
        receipts = {tx_hash: receipt for tx_hash, receipt in receipts.items() if tx_hash not in absent}
        self._check_coin([each for each in made if each.sender in ours], strays, lines, receipts)
        await self._check_tokens(lines, receipts, first, last)
        for safe in self._subjects.safes & ours.keys():
            await self._check_safe(safe, decided, {*receipts, *(each.tx_hash for each in made)}, first, last)

    async def _check_places(self, made: Sequence[DecidedNonce], receipts: dict[str, Receipt]) -> set[str]:
        """The hashes of those that are not where the journal has them, after listing each."""
        absent = set()
        for each in made:
            receipt = receipts.get(each.tx_hash)
            if receipt and receipt.block_hash == each.block_hash:
                continue
            account = each.sender if each.sender in self._subjects.signers else each.payer or ""
            block_hash, transactions = await self._block(each.block_number)
            heading: Heading = "unchecked"
            if each.tx_hash in transactions:
                kind, why = "no_receipt", "the node has this transaction, but not its receipt"
            elif not each.final and block_hash != each.block_hash:
                kind, why = "reorg", "a reorg has replaced its block, and the journal has yet to follow"
                absent.add(each.tx_hash)
            else:
                heading, kind, why = (
                    "differences",
                    "not_on_chain",
                    f"nonce {each.nonce} is booked, but its block lacks it",
                )
                absent.add(each.tx_hash)
            self._findings.add(heading, kind, account, why, tx_hash=each.tx_hash, block=each.block_number)
        return absent

    def _check_strays(
        self,
        strays: Sequence[FoundTransaction],
        adopted: set[str],
        receipts: dict[str, Receipt],
        without_run: set[str],
    ) -> set[str]:
        """The hashes of those that have not been booked in the block that has them now."""
        absent = set()
        for tx in strays:
            receipt = receipts.get(tx.tx_hash)
            is_stale = not tx.is_booked or (receipt and receipt.block_hash != tx.block_hash)
            if is_stale and tx.tx_hash not in adopted:
                absent.add(tx.tx_hash)
                continue
            self._tally.nonces[tx.sender].add(tx.nonce)
            if tx.tx_hash in without_run:
                why = f"a recovery found nonce {tx.nonce}, and no run has its call"
                self._findings.add(
                    "differences", "no_run", tx.payer, why, tx_hash=tx.tx_hash, block=tx.block_number
                )
        return absent

    def _check_coin(
        self,
        made: Sequence[DecidedNonce],
        strays: Sequence[FoundTransaction],
        lines: Sequence[Movement],
        receipts: dict[str, Receipt],
    ) -> None:
        """Lists each transaction of a key whose fee or value is not that of its lines."""
        booked: Counter[tuple[str, str]] = Counter()
        for line in lines:
            if line.token == NATIVE and line.kind != LineKind.RECEIPT:
                booked[line.tx_hash, line.account] += line.amount
        values = {(tx.tx_hash, tx.sender): tx.value for tx in strays if tx.carriage != Carriage.PROPOSAL}
        values |= {
            (each.tx_hash, each.sender): each.value * (each.status == SendStatus.CONFIRMED)
            for each in made
            if each.carriage != Carriage.PROPOSAL
        }
        for (tx_hash, sender), value in values.items():
            receipt = receipts.get(tx_hash)
            lack = receipt.fee + value * receipt.succeeded - booked[tx_hash, sender] if receipt else 0
            if receipt and lack and sender in self._subjects.signers:
                self._tally.change[sender, NATIVE] -= lack
                why = (
                    f"its fee and its value come to this much {'more' if lack > 0 else 'less'} than its lines"
                )
                self._findings.add(
                    "differences",
                    "wrong_line",
                    sender,
                    why,
                    token=NATIVE,
                    amount=abs(lack),
                    tx_hash=tx_hash,
                    block=receipt.block_number,
                )

    async def _check_tokens(
        self, lines: Sequence[Movement], receipts: dict[str, Receipt], first: int, last: int
    ) -> None:
        """Matches each transfer's log with a line, and each line with a log."""
        others = await self._transfers(first, last)
        logs = [log for receipt in receipts.values() for log in receipt.logs]
        logs += [log for log in others or () if log.tx_hash not in receipts]
        tokens = self._subjects.contracts
        on_chain: Counter[Move] = Counter(
            (log.tx_hash, *move[:5])
            for log in logs
            if log.address in tokens
            for move in movements.logged(self._subjects.signers, [log], None)
        )
        blocks = {log.tx_hash: log.block_number for log in logs}
        unmatched = []
        for line in lines:
            if on_chain[_move_of(line)]:
                on_chain[_move_of(line)] -= 1
            elif (
                line.token in tokens
                and not line.needs_proof
                and (others is not None or line.tx_hash in receipts)
            ):
                unmatched.append(line)
        await self._list_unmatched(unmatched, receipts)
        for move in on_chain.elements():
            tx_hash, account, kind, token, amount, party = move
            self._tally.change[account, token] += amount if kind == LineKind.RECEIPT else -amount
            if kind == LineKind.RECEIPT:
                self._list("unasked", "receipt", move, blocks[tx_hash], f"it came from {party}")
            elif tx_hash in receipts:
                self._list(
                    "differences",
                    "wrong_line",
                    move,
                    blocks[tx_hash],
                    f"no line has this transfer to {party}",
                )
            else:
                self._tally.strange[tx_hash].append((move, blocks[tx_hash]))

    async def _list_unmatched(self, lines: Sequence[Movement], known: Container[str]) -> None:
        """A pruned node answers with no logs. So a line is wrong only if a receipt or its block says so."""
        receipts = await self._stretch.node.receipts(
            list({line.tx_hash for line in lines if line.tx_hash not in known})
        )
        for line in lines:
            move = _move_of(line)
            is_wrong = line.tx_hash in known
            if receipt := receipts.get(line.tx_hash):
                shown = [
                    (line.tx_hash, *each[:5]) for each in movements.logged({line.account}, receipt.logs, None)
                ]
                is_wrong = move not in shown or receipt.block_number != line.block_number
            elif not is_wrong:
                is_wrong = line.tx_hash not in (await self._block(line.block_number))[1]
            if is_wrong:
                self._tally.change[line.account, line.token] -= _signed(line)
                self._list("differences", "not_on_chain", move, line.block_number, "no log shows this line")
            else:
                self._list(
                    "unchecked", "logs", move, line.block_number, "the node lacks the logs of this block"
                )

    async def _block(self, number: int) -> tuple[str, list[str]]:
        """Its hash, and those of its transactions."""
        node = self._stretch.node
        reply = await node.rpc.call("eth_getBlockByNumber", hex(number), False)
        return node.parse(lambda block: (block["hash"].lower(), block["transactions"]), reply)

    def _list(self, heading: Heading, kind: str, move: Move, block: int, why: str) -> None:
        tx_hash, account, _, token, amount, _ = move
        self._findings.add(
            heading, kind, account, why, token=token, amount=amount, tx_hash=tx_hash, block=block
        )

    async def _transfers(self, first: int, last: int) -> list[Log] | None:
        """The logs of the tokens that left or reached our accounts, or None if the node cannot show them."""
        accounts = sorted(self._subjects.signers)
        logs: dict[tuple[str, int], Log] = {}
        for start in range(0, len(accounts) if self._subjects.contracts else 0, MOST_VALUES):
            words = frozenset(
                "0x" + each[2:].lower().rjust(64, "0") for each in accounts[start : start + MOST_VALUES]
            )
            for position in (1, 2):
                wanted = Wanted(self._subjects.contracts, [TRANSFER], Narrowing(position, words))
                if (
                    part := await self._read(
                        wanted, first, last, accounts[start : start + 1], "token transfers"
                    )
                ) is None:
                    return None
                logs |= {(log.tx_hash, log.log_index): log for log in part}
        return list(logs.values())

    async def _check_safe(
        self, safe: str, decided: Iterable[DecidedNonce], known: set[str], first: int, last: int
    ) -> None:
        """Lists whatever the Safe has executed that is not ours. A rejection of our proposal moves nothing."""
        chain_id = self._stretch.chain_id
        rejections = {
            SafeTransaction(chain_id, safe, each.nonce, SafeCall(safe, 0, b"")).hash
            for each in decided
            if each.sender == safe
        }
        logs = await self._read(
            Wanted([safe], reports.ACTING_TOPICS), first, last, [safe], "what the Safe executed"
        )
        for log in logs or ():
            is_rejection = any(each.safe_tx_hash in rejections for each in reports.executions(safe, [log]))
            if log.tx_hash not in known and log.tx_hash not in self._tally.by_safes and not is_rejection:
                self._tally.by_safes.add(log.tx_hash)
                why = "the Safe executed something that rflow did not propose or make"
                self._findings.add(
                    "differences",
                    "unknown_transaction",
                    safe,
                    why,
                    tx_hash=log.tx_hash,
                    block=log.block_number,
                )

    async def _read(
        self, wanted: Wanted, first: int, last: int, accounts: Collection[str], what: str
    ) -> list[Log] | None:
        try:
            return await read_wide(self._stretch.node, wanted, first, last, self._stretch.head.number)
        except ChainError as error:
            for account in accounts:
                self._findings.add(
                    "unchecked", "logs", account, f"{what} in blocks {first} to {last}: {error}"
                )
            return None
