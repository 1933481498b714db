"""What is known of particular chains, and that no node will say. A network's keys of the same names override it."""

from dataclasses import dataclass, replace

_COIN = 10**18


@dataclass(frozen=True, slots=True)
class ChainFacts:
    max_tx_gas: int | None = None  # the most gas that one transaction may have
    max_tx_fee: int | None = None  # the most that its nodes let one pay. Without it, a refusal says so
    reserve: int = 0  # a send of native coin must leave this much
    has_safe: bool = True  # its nodes have a `safe` block
    coin_token: str | None = None  # the contract under which it logs moves of native coin as a token's
    explorer: str | None = None  # it has the paths of EIP-3091


_ETHEREUM = ChainFacts(max_tx_gas=2**24)  # EIP-7825
_POLYGON = ChainFacts(has_safe=False, coin_token="0x0000000000000000000000000000000000001010")
_ZK_STACK = ChainFacts(coin_token="0x000000000000000000000000000000000000800A")
_CELO = ChainFacts(coin_token="0x471EcE3750Da237f93B8E339c536989b8978a438")
_ARC = ChainFacts(coin_token="0x3600000000000000000000000000000000000000")
_MONAD = ChainFacts(reserve=10 * _COIN)
_HYPEREVM = ChainFacts(max_tx_gas=2_000_000)  # its small blocks, though the newest may be a large one

KNOWN_CHAINS = {
    1: replace(_ETHEREUM, explorer="https://etherscan.io"),
    11_155_111: replace(_ETHEREUM, explorer="https://sepolia.etherscan.io"),
    10: ChainFacts(explorer="https://optimistic.etherscan.io"),
    56: ChainFacts(explorer="https://bscscan.com"),
    8453: ChainFacts(explorer="https://basescan.org"),
    42_161: ChainFacts(explorer="https://arbiscan.io"),
    137: replace(_POLYGON, explorer="https://polygonscan.com"),
    80_002: _POLYGON,
    143: _MONAD,
    10_143: _MONAD,
    999: _HYPEREVM,
    324: _ZK_STACK,
    300: _ZK_STACK,
    2741: _ZK_STACK,
    42_220: _CELO,
    11_142_220: _CELO,
    5_042_002: _ARC,
}
