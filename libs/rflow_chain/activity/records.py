"""Transactions and moves of coin, each of which can stand in for a log. Their addresses are in lower case.

Claims, reorgs and the check before a send all go by a log's identity and payload, so these are given both.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rflow_chain.hexes import to_hex
from rflow_chain.records import Log

# Each is the first topic of such a stand-in, and a part of its identity. They are stored.
COIN = "coin"
CALL = "call"
NO_LOG_INDEX = -1
GAS_MARK = b"rflow:gas"  # the data of the coin that a sweep is sent for its gas
_GAS_MARK_TEXT = to_hex(GAS_MARK)

Heard = tuple[str, Log]  # with its identity


@dataclass(frozen=True, slots=True)
class CoinMove:
    sender: str
    to: str
    amount: int
    is_marked: bool  # as gas money. Anyone can do that

    @classmethod
    def of(cls, sender: str, to: str | None, amount: int, data: str | None) -> "CoinMove | None":
        """The move, unless nothing changes hands."""
        if not amount or not to or sender.lower() == to.lower():
            return None
        return cls(sender.lower(), to.lower(), amount, data == _GAS_MARK_TEXT)

    @classmethod
    def in_log(cls, log: Log) -> "CoinMove":
        return cls(log.topics[1], log.address, int.from_bytes(log.data[:32]), log.data[32:] == GAS_MARK)


@dataclass(frozen=True, slots=True)
class Transaction:
    hash: str
    index: int
    block_number: int
    block_hash: str
    sender: str
    to: str | None  # None for one that makes a contract
    value: int
    data: str

    @classmethod
    def parse(cls, tx: dict[str, Any], block_number: int, block_hash: str) -> "Transaction":
        return cls(
            hash=tx["hash"].lower(),
            index=int(tx["transactionIndex"], 16),
            block_number=block_number,
            block_hash=block_hash,
            sender=tx["from"].lower(),
            to=tx["to"].lower() if tx.get("to") else None,
            value=int(tx.get("value") or "0x0", 16),
            data=(tx.get("input") or "0x").lower(),
        )

    def _stand_in(self, address: str, topics: tuple[str, ...], data: bytes) -> Log:
        return Log(
            address, topics, data, self.block_number, self.block_hash, self.hash, self.index, NO_LOG_INDEX
        )

    def as_call(self, chain_id: int, *, succeeded: bool) -> Heard:
        """Its payload has its status, so one that is mined again and ends otherwise counts as changed."""
        data = self.value.to_bytes(32) + bytes.fromhex(self.data[2:])
        log = self._stand_in(self.to or "", (CALL, self.sender, str(int(succeeded))), data)
        return f"{chain_id}:{self.hash}:{log.address}:{CALL}:0", log

    def coin_moves(self, chain_id: int, traced: Iterable[CoinMove] = ()) -> Iterator[Heard]:
        """Its own value and then what contracts sent, if it succeeds.

        Each is known by its place among those to the same address. That is the same with any trace API, and for the
        transaction's own value without one. On some chains a trace has that value in an inner frame.
        """
        moves = list(traced)
        if own := CoinMove.of(self.sender, self.to, self.value, self.data):
            ends = [(move.sender, move.to, move.amount) for move in moves]
            if (own.sender, own.to, own.amount) in ends:
                del moves[ends.index((own.sender, own.to, own.amount))]
            moves.insert(0, own)
        seen: Counter[str] = Counter()
        for move in moves:
            data = move.amount.to_bytes(32) + GAS_MARK * move.is_marked
            yield (
                f"{chain_id}:{self.hash}:{move.to}:{COIN}:{seen[move.to]}",
                self._stand_in(move.to, (COIN, move.sender), data),
            )
            seen[move.to] += 1


@dataclass(frozen=True, slots=True)
class Block:
    number: int
    hash: str
    transactions: list[Transaction]

    @classmethod
    def parse(cls, block: dict[str, Any]) -> "Block":
        number = int(block["number"], 16)
        block_hash = block["hash"].lower()
        return cls(
            number, block_hash, [Transaction.parse(tx, number, block_hash) for tx in block["transactions"]]
        )
