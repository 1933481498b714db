"""What can go wrong between rflow and a node.

Clients word their errors differently and reuse codes, so an error is read by its text. A wording that is
not known here only ever leads to asking again: no meaning below makes a send count as failed or as made.
"""

import re
from contextlib import suppress
from decimal import Decimal
from enum import StrEnum, auto
from functools import cached_property
from typing import Any

from rflow_chain.hexes import is_hex, to_bytes
from rflow_values.errors import RflowError


class Meaning(StrEnum):
    REVERTED = auto()
    RATE_LIMITED = auto()
    BEHIND = auto()  # it lacks the block, because it is syncing or has pruned it
    UNAVAILABLE = auto()
    ALREADY_KNOWN = auto()
    UNDERPRICED = auto()
    NEEDS_MORE_GAS = auto()
    NO_FUNDS = auto()
    POOL_FULL = auto()
    OVER_FEE_CAP = auto()  # the node's own limit on what one transaction may pay
    BATCH_TOO_LARGE = auto()
    INVALID = auto()  # no node will take this transaction, at any price
    OTHER = auto()


# In order: a revert's reason can hold any of the phrases that the others use.
_PHRASES = {
    Meaning.REVERTED: (
        "revert|invalid opcode|invalid ?jump|invalidfeopcode|opcodenotfound|out ?of ?gas|gas required exceeds"
    ),
    Meaning.RATE_LIMITED: "rate.?limit|rate exceeded|too many requests|compute units|request limit|quota|throttl",
    Meaning.BATCH_TOO_LARGE: r"\bbatch\b",
    Meaning.BEHIND: (
        "beyond (current|latest)|(block|header) not found|unknown block|pruned|missing trie node|syncing|"
        "out ?of ?range|indexing is in progress|^invalid block range$"
    ),
    Meaning.UNAVAILABLE: "no backend|bad gateway|pool not enabled",
    Meaning.ALREADY_KNOWN: "already ?(known|imported|exists|in the system)|known transaction|existing txn",
    Meaning.POOL_FULL: (
        "(pool|queue) (is )?full|tries to replace pending|in-flight transaction limit|"
        "spammer|nonce is too distant|too high. allowed nonce range"
    ),
    Meaning.OVER_FEE_CAP: "exceeds the configured cap|fee cap exceeded",
    Meaning.UNDERPRICED: (
        "underpriced|fee ?too ?low|below (configured )?minimum|price too low|(less than block|below current) base fee"
    ),
    Meaning.NEEDS_MORE_GAS: (
        "intrinsic gas (too low|exceeds)|^intrinsicgas$|gas limit too low|insufficient gas for floor"
    ),
    Meaning.NO_FUNDS: "insufficient ?(funds|balance)|outoffunds|overdraft|exceeds account balance|not enough funds",
    Meaning.INVALID: (
        "oversized data|exceeds (block|transaction) gas limit|gas (limit )?(is )?too high|gas limit reached"
    ),
}
_NOT_OFFERED = (
    r"not (supported|allowed|enabled|implemented|whitelisted)|unsupported|disabled|restricted|\b(plan|tier)\b|"
    r"(method|namespace).*(not (found|available|exist)|unavailable)|unknown (method|variant)|^http 40[35]$"
)
_PASSING = "time.?out|timed out|temporar|try again|historical|state"
_FEE_CAP = re.compile(r"configured cap \(([\d.]{1,40}) (ether|wei)\)")
_ONE_COIN = 10**18
_MINIMUM = re.compile(r"minimum (?:needed|required priority fee) (\d{1,30})")


class ChainError(RflowError):
    """The node gave no usable answer. Nothing is known, so the only safe course is to ask again."""


class RpcUnreachable(ChainError):
    pass


class RateLimited(RpcUnreachable):
    pass


class ChainMoved(ChainError):
    """The backend that answered is not on the chain that was being read. It lags, or there has been a reorg."""


class MissingHistory(ChainError):
    def __init__(self, network: str, block: int) -> None:
        self.block = block
        super().__init__(
            f"network {network}: no endpoint has the logs from block {block} on. Add an archive node to its rpc."
        )


class WrongChain(ChainError):
    pass


class NodeError(ChainError):
    """The node answered a request with an error."""

    def __init__(self, network: str, method: str, error: Any) -> None:
        fields = error if isinstance(error, dict) else {"message": error}
        self.reply = str(fields.get("message"))[:1000]
        self._code = fields.get("code")
        self._data = fields.get("data")
        super().__init__(f"network {network}: the node refused {method}: {self.reply}")

    @cached_property
    def meaning(self) -> Meaning:
        if self._code == 3 or "revert" in str(self._data).lower():
            return Meaning.REVERTED
        if self._code == 429:
            return Meaning.RATE_LIMITED
        text = self.reply.lower()
        return next(
            (meaning for meaning, phrases in _PHRASES.items() if re.search(phrases, text)), Meaning.OTHER
        )

    @property
    def is_not_offered(self) -> bool:
        """Whether the endpoint says that it never answers this method, at least to us."""
        text = self.reply.lower()
        is_passing = self.meaning in (Meaning.BEHIND, Meaning.RATE_LIMITED) or re.search(_PASSING, text)
        return not is_passing and (self._code == -32601 or re.search(_NOT_OFFERED, text) is not None)

    @property
    def minimum(self) -> int:
        """The least tip or gas that the node says it would take, or 0."""
        found = _MINIMUM.search(self.reply)
        return int(found[1]) if found else 0

    @property
    def fee_cap(self) -> int:
        """The most that the node lets one transaction pay, in wei. Clients that do not say default to one coin."""
        found = _FEE_CAP.search(self.reply)
        with suppress(ArithmeticError):
            if found and (cap := int(Decimal(found[1]) * (_ONE_COIN if found[2] == "ether" else 1))):
                return cap
        return _ONE_COIN

    @property
    def revert_data(self) -> bytes:
        data = self._data.get("data") if isinstance(self._data, dict) else self._data
        text = str(data).removeprefix("Reverted ")
        return to_bytes(text) if is_hex(text) and len(text) % 2 == 0 else b""


def throttling_message(network: str, label: str) -> str:
    return f"network {network}: RPC {label} is limiting the rate of requests."
