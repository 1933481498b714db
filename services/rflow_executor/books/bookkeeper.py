"""Fills in what the ledger lacks: each token's decimals and symbol, and the sends that the first release decided."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from rflow_chain import tokens as token_calls
from rflow_chain.abi.params import Undecodable
from rflow_chain.errors import Meaning, NodeError
from rflow_chain.node import Node
from rflow_chain.records import Header, Receipt
from rflow_engine.ledger import booking
from rflow_executor.effects.live import Effects
from rflow_executor.effects.token_decimals import decimals_of
from rflow_journal import ledger, sends, tokens
from rflow_journal.base import Connection
from rflow_journal.notify import Topic
from rflow_journal.send_transitions import Decision
from rflow_journal.sends import Send
from rflow_journal.tokens import Token
from rflow_project.models.project import Project
from rflow_runtime.service import Service
from rflow_values.errors import RflowError

_SENDS_AT_ONCE = 200


class Bookkeeper:
    def __init__(self, service: Service, effects: Effects) -> None:
        self._service = service
        self._effects = effects
        self._after_seq = 0  # so that a chain which does not answer holds up no other
        service.loops.start("ledger", self._tick, every=10, on=[Topic.BOOKS])

    async def _read(self, db: Connection) -> tuple[list[Token], list[Send]]:
        return await tokens.list_all(db, only_unread=True), await ledger.unbooked(
            db, self._after_seq, _SENDS_AT_ONCE
        )

    def _node(self, chain_id: int) -> Node | None:
        project = self._service.revision.project
        name = project.network_name(chain_id)
        return self._effects.nodes.get(project, name) if name else None

    async def _tick(self) -> bool:
        database = self._service.database
        unread, unbooked = await database.read(self._read)
        self._after_seq = unbooked[-1].seq if len(unbooked) == _SENDS_AT_ONCE else 0
        for chain_id in {each.chain_id for each in unread} | {each.chain_id for each in unbooked}:
            with suppress(RflowError):  # the network's outage is reported by those that need it more
                node = self._node(chain_id)
                for token in (each for each in unread if each.chain_id == chain_id):
                    with suppress(NodeError):
                        said = await _ask(node, token.address) if node else (None, None)
                        await database.transact(tokens.store, token, *said)
                if own := [send for send in unbooked if send.chain_id == chain_id]:
                    shown = await _look_up(node, own) if node else ({}, {})
                    await database.transact(_book, self._service.revision.project, own, *shown)
        return self._after_seq > 0


async def _ask(node: Node, token: str) -> tuple[int | None, str | None]:
    """The token's decimals and its symbol. Either is None only if the token itself has none."""
    head = (await node.head()).number
    decimals = None
    symbol = None
    try:
        decimals = await decimals_of(node, token, head)
    except (NodeError, Undecodable) as error:
        _raise_unless_declined(error)
    try:
        symbol = token_calls.symbol_in(await node.call(token, token_calls.SYMBOL.selector, head))
    except NodeError as error:
        _raise_unless_declined(error)
    return decimals, symbol


def _raise_unless_declined(error: Exception) -> None:
    if isinstance(error, NodeError) and error.meaning != Meaning.REVERTED:
        raise error


async def _look_up(node: Node, found: Sequence[Send]) -> tuple[dict[str, Receipt], dict[str, datetime]]:
    """Their receipts and their blocks' times, as far as the node still has those."""
    hashes = {send.tx_hash for send in found if send.tx_hash}
    receipts = await node.receipts(list(hashes))
    for block_hash in {send.block_hash for send in found if send.block_hash and send.tx_hash not in receipts}:
        receipts |= await node.block_receipts(block_hash, hashes)  # it needs no index of transactions
    blocks = list({send.block_hash for send in found})
    replies = await node.rpc.each([("eth_getBlockByHash", [block_hash, False]) for block_hash in blocks])
    headers = [node.parse(Header.parse, reply) for reply in replies if isinstance(reply, dict)]
    return receipts, {header.hash: datetime.fromtimestamp(header.timestamp, UTC) for header in headers}


async def _book(
    db: Connection,
    project: Project,
    found: Sequence[Send],
    receipts: dict[str, Receipt],
    times: dict[str, datetime],
) -> None:
    """Without its receipt, a send is booked as it is stored, and at the time when it was made."""
    claimed = await ledger.claim_unbooked(db, found)
    own = [replace(send, was_undone=True) for send in found if send.id in claimed]
    own = [send for send in own if not send.is_carrier or send.lineage_id != send.id]
    signed = {each.tx_hash for made in (await sends.attempts_of(db, claimed)).values() for each in made}
    decisions = {}
    for send in own:
        assert send.tx_hash and send.block_hash and send.block_number is not None
        decision = Decision(send.status, send.tx_hash, send.block_number, send.block_hash, None, None)
        receipt = receipts.get(send.tx_hash)
        if receipt and receipt.block_hash == send.block_hash and not send.carrier_id:
            is_ours = send.tx_hash in signed or send.output is not None
            decisions[send.id] = replace(decision, fee=receipt.fee * is_ours, logs=receipt.logs)
        else:
            decisions[send.id] = replace(decision, fee=send.output["fee"] if send.output else 0)
        times.setdefault(send.block_hash, send.decided_at or send.nonce_taken_at or send.created_at)
    await booking.book(db, project, own, decisions, times)
