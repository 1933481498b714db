"""What is known of particular chains, and that no node will say. A network's keys of the same names override it."""

from dataclasses import dataclass

_COIN = 10**18


@dataclass(frozen=True, slots=True)
class ChainFacts:
    max_tx_gas: int | None = None  # the most gas that one transaction may have
    max_tx_fee: int | None = None  # the most that its nodes let one pay. Without it, a refusal says so
    reserve: int = 0  # a send of native coin must leave this much
    has_safe: bool = True  # its nodes have a `safe` block


_ETHEREUM = ChainFacts(max_tx_gas=2**24)  # EIP-7825
_POLYGON = ChainFacts(has_safe=False)
_MONAD = ChainFacts(reserve=10 * _COIN)
_HYPEREVM = ChainFacts(max_tx_gas=2_000_000)  # its small blocks, though the newest may be a large one

KNOWN_CHAINS = {
    1: _ETHEREUM,
    11_155_111: _ETHEREUM,
    137: _POLYGON,
    80_002: _POLYGON,
    143: _MONAD,
    10_143: _MONAD,
    999: _HYPEREVM,
}
