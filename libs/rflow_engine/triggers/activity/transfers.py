"""What a `transfer` trigger hears."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rflow_chain import tokens
from rflow_chain.abi.interface import Interface
from rflow_chain.activity.records import COIN, CoinMove, Heard
from rflow_chain.hexes import checksummed
from rflow_chain.records import Log
from rflow_engine.triggers.activity import parties
from rflow_engine.triggers.activity.parties import Ends, Match
from rflow_engine.triggers.activity.source import ActivitySource, Blocks
from rflow_engine.triggers.firings import Firing
from rflow_engine.triggers.sources import LogSource
from rflow_journal import accounts
from rflow_journal.database import Database
from rflow_project.models.chain import NATIVE
from rflow_project.models.project import Project
from rflow_project.triggers.transfer import TransferTrigger

(_TRANSFER,) = Interface(["event Transfer(address indexed from, address indexed to, uint256 value)"]).events
# A ZK Stack chain logs each fee as a transfer to this address, and each refund as one from it.
_BOOTLOADER = "0x0000000000000000000000000000000000008001"

_Move = tuple[str, Log, Ends]  # with its identity


class TransferSource(ActivitySource):
    trigger: TransferTrigger

    def __init__(self, project: Project, trigger: TransferTrigger) -> None:
        self.trigger = trigger
        network = project.network(trigger.network)
        self._chain_id = network.chain_id
        self._names = {
            project.only_address(name, trigger.network): name for name in trigger.tokens if name != NATIVE
        }
        coin_token = network.facts.coin_token
        self._coin_token = coin_token if coin_token in self._names or NATIVE in trigger.tokens else None
        addresses = dict.fromkeys(filter(None, [*self._names, self._coin_token]), 0)
        self.log_sources = [LogSource(trigger.network, network.chain_id, addresses, _TRANSFER, None, None)]
        self.needs_blocks = NATIVE in trigger.tokens or self._coin_token is not None
        self.needs_traces = trigger.internal

    @property
    def origins(self) -> list[tuple[str, set[str] | None]]:
        found: list[tuple[str, set[str] | None]] = [(COIN, None)] if NATIVE in self.trigger.tokens else []
        return found + ([(tokens.TRANSFER, {each.lower() for each in self._names})] if self._names else [])

    def _move_in(self, log: Log) -> tuple[str | None, Ends, int] | None:
        """The token's name, the ends and the amount, if the log moves something from one address to another."""
        if log.topics[0] == COIN:
            coin = CoinMove.in_log(log)
            return NATIVE, (coin.sender, coin.to), coin.amount
        is_read = log.address in self._names or log.address == self._coin_token
        move = tokens.move_in(log) if is_read and log.topics[0] == tokens.TRANSFER else None
        if move is None or move.is_nft or not move.amount or move.owner == move.recipient:
            return None
        ends = (move.owner.lower(), move.recipient.lower())
        return None if _BOOTLOADER in ends else (self._names.get(log.address), ends, move.amount)

    def ends_of(self, log: Log) -> Ends | None:
        move = self._move_in(log)
        return move[1] if move else None

    def firing(self, identity: str, log: Log, match: Match) -> Firing | None:
        move = self._move_in(log)
        if (
            move is None
            or move[0] is None
            or move[0] not in self.trigger.tokens
            or move[2] < self.trigger.least(move[0])
        ):
            return None
        return self._firing(identity, log, match, {"token": move[0], "amount": move[2]})

    async def heard(
        self, database: Database, logs: Sequence[Heard], blocks: Blocks
    ) -> list[tuple[Log, Firing]]:
        coin = await blocks.coin_moves(internal=self.needs_traces) if self.needs_blocks else []
        moves = [(identity, log, ends) for identity, log in (*coin, *logs) if (ends := self.ends_of(log))]
        if not moves:
            return []
        watched = await database.transact(parties.matches, self.trigger, {ends for _, _, ends in moves})
        moves = [move for move in moves if move[2] in watched]
        marked = {checksummed(ends[0]) for _, log, ends in moves if _is_marked(log)}
        ours = await database.transact(accounts.ours_among, self._chain_id, marked) if marked else set()
        firings = []
        for (identity, log, ends), twin in self._each_once(moves, {address.lower() for address in ours}):
            if firing := self.firing(identity, log, watched[ends]):
                firing.twin = twin
                firings.append((log, firing))
        made = await blocks.succeeded([log for log, _ in firings if log.topics[0] == COIN])
        return [(log, firing) for log, firing in firings if log.topics[0] != COIN or log.tx_hash in made]

    def _each_once(self, moves: Sequence[_Move], ours: set[str]) -> Iterator[tuple[_Move, str | None]]:
        """Without our gas money. Coin that the chain has logged as its token too comes once, with its other identity.

        If that token is listed, its log is the one that counts, since it is there with or without traces.
        """
        forms: dict[tuple[str, Ends], tuple[list[_Move], list[_Move]]] = {}
        for move in moves:
            _, log, ends = move
            if log.topics[0] == COIN or log.address == self._coin_token:
                forms.setdefault((log.tx_hash, ends), ([], []))[log.topics[0] != COIN].append(move)
            else:
                yield move, None
        for (_, ends), both in forms.items():
            for coin, logged in zip_longest(*both):
                if coin and _is_marked(coin[1]) and ends[0] in ours:
                    continue
                first, other = (logged, coin) if self._coin_token in self._names else (coin, logged)
                yield (first, other and other[0]) if first else (other, None)


def _is_marked(log: Log) -> bool:
    return log.topics[0] == COIN and CoinMove.in_log(log).is_marked
