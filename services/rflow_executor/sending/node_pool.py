"""Handing transactions to a node, and what that shows of its pool: how many it holds, and how much one may pay."""

import time
from collections.abc import Sequence
from uuid import UUID

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.node import Node
from rflow_chain.rpc.endpoint import BATCH_SIZE
from rflow_journal.sends import NewSendAttempt
from rflow_runtime import faults

_REBROADCAST_EVERY = 5.0
_ROUNDS_FOR_HIGHER_NONCES = 6  # they are sent sooner if the node turns out to have lost the lowest
_RETRY_REFUSED_AFTER = 1.0
_FIRST_BATCH = 16
_FEE_CAP_HOLDS_FOR = 600.0
# A sequencer answers each transaction of a batch in turn, once it has been put in a block.
_SLOWEST_BATCH = 5.0


class NodePool:
    """It is only in memory. Forgetting any of it has a transaction sent again sooner, or refused once more."""

    def __init__(self) -> None:
        self.window: int | None = None  # how many of the lowest nonces it takes, once it has been full
        self._fee_cap: tuple[Node, int, float] | None = None  # whose it is, and when it was met
        self._widened_at_head = 0
        self._batch = _FIRST_BATCH
        self._sent_at: dict[str, float] = {}
        self._rejections: dict[str, NodeError] = {}

    def fee_cap_of(self, node: Node) -> int | None:
        """The most that the node has lately let one transaction pay, if it has refused one for that."""
        if self._fee_cap is None or self._fee_cap[0] is not node:
            return None
        return self._fee_cap[1] if time.monotonic() - self._fee_cap[2] < _FEE_CAP_HOLDS_FOR else None

    def rejection_of(self, made: Sequence[NewSendAttempt]) -> NodeError | None:
        """What the node said against the last of these transactions, if anything."""
        return self._rejections.get(made[-1].tx_hash) if made else None

    def widen(self, head: int, unmined: int) -> None:
        """Tries a quarter more with each new block, while sends are kept out."""
        if self.window and head > self._widened_at_head and unmined > self.window:
            self.window += max(self.window // 4, 1)
            self._widened_at_head = head

    async def offer(
        self, node: Node, ready: Sequence[NewSendAttempt], head: int
    ) -> dict[UUID, NodeError | None]:
        """The node's rejection of each transaction that was due, by send. `ready` is in the order of nonces."""
        hashes = {attempt.tx_hash for attempt in ready}
        self._sent_at = {tx_hash: at for tx_hash, at in self._sent_at.items() if tx_hash in hashes}
        self._rejections = {
            tx_hash: error for tx_hash, error in self._rejections.items() if tx_hash in hashes
        }
        due = [attempt for place, attempt in enumerate(ready) if self._is_due(attempt, is_lowest=place == 0)]
        answers: dict[UUID, NodeError | None] = {}
        while part := due[len(answers) : len(answers) + self._batch]:
            answers |= await self._send(node, part, ready)
            if full := [each for each in part if _means(answers[each.send_id], Meaning.POOL_FULL)]:
                self.window = max(ready.index(full[0]), 1)
                self._widened_at_head = head
                break
        return answers

    def _is_due(self, attempt: NewSendAttempt, *, is_lowest: bool) -> bool:
        if attempt.tx_hash not in self._sent_at:
            return True
        rejection = self._rejections.get(attempt.tx_hash)
        wait = _REBROADCAST_EVERY * (1 if is_lowest else _ROUNDS_FOR_HIGHER_NONCES)
        return time.monotonic() - self._sent_at[attempt.tx_hash] >= (
            _RETRY_REFUSED_AFTER if rejection else wait
        )

    async def _send(
        self, node: Node, part: Sequence[NewSendAttempt], ready: Sequence[NewSendAttempt]
    ) -> dict[UUID, NodeError | None]:
        repeats = [attempt for attempt in part if attempt.tx_hash in self._sent_at]
        batch = self._batch
        self._batch = max(len(part) // 2, 1)  # it stays so if the node times out
        started = time.monotonic()
        rejections = await node.broadcast([each.raw for each in part], [each.raw for each in repeats])
        faults.reach("send.after_broadcast")
        each_took = max(time.monotonic() - started, 0.001) / len(part)
        self._batch = max(min(int(_SLOWEST_BATCH / each_took), 2 * batch, BATCH_SIZE), 1)
        answers = {}
        for attempt, rejection in zip(part, rejections, strict=True):
            was_lost = (
                rejection is None and attempt in repeats[:1] and attempt.tx_hash not in self._rejections
            )
            if was_lost and attempt is ready[0]:
                self._sent_at = dict.fromkeys(
                    self._sent_at, started - _REBROADCAST_EVERY * _ROUNDS_FOR_HIGHER_NONCES
                )
            self._sent_at[attempt.tx_hash] = started
            answers[attempt.send_id] = None if _means(rejection, Meaning.ALREADY_KNOWN) else rejection
            self._rejections.pop(attempt.tx_hash, None)
            if error := answers[attempt.send_id]:
                self._rejections[attempt.tx_hash] = error
                if error.meaning == Meaning.OVER_FEE_CAP:
                    # A node that names no figure may have a lower cap than the usual one.
                    fee = attempt.max_fee * attempt.gas_limit
                    self._fee_cap = (node, error.fee_cap if error.fee_cap < fee else fee // 2, started)
        return answers


def _means(rejection: NodeError | None, meaning: Meaning) -> bool:
    return rejection is not None and rejection.meaning == meaning
