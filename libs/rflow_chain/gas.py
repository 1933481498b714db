"""How much gas to give a call."""

PLAIN_TRANSFER_GAS = 21_000
# State moves between the estimate and the block. One storage slot going from zero to non-zero costs 20,000.
_SPARE_GAS = 25_000
# What chains allow one transaction: under EIP-7825, and on Arbitrum. No node says which it has, so a margin never
# takes a call that fits under one of them past it.
_TRANSACTION_CAPS = (2**24, 32_000_000)


def with_margin(needed: int, block_limit: int = 0) -> int:
    """The limit for a call that needs this much, in blocks of that limit if it is known."""
    if needed == PLAIN_TRANSFER_GAS:
        return needed
    return max(needed, min(needed * 6 // 5 + _SPARE_GAS, ceiling_for(needed, block_limit)))


def ceiling_for(needed: int, block_limit: int) -> int:
    """The lowest cap that such a call may meet."""
    caps = [cap for cap in _TRANSACTION_CAPS if needed <= cap]
    # A block's limit can fall by a 1,024th from each block to the next.
    blocks = [block_limit - block_limit // 256] if block_limit else []
    return min(caps + blocks, default=2 * needed)


def ample(needed: int, block_limit: int) -> int:
    """The most that such a call could be given."""
    return max(needed, ceiling_for(max(needed, _TRANSACTION_CAPS[-1]), block_limit))


def raised(limit: int, block_limit: int) -> int:
    """The next limit to try after one that was too low. It is the same when there is no more to give."""
    return max(limit, min(2 * limit, ceiling_for(limit + 1, block_limit)))


def ran_out(gas_used: int, limit: int) -> bool:
    """Whether a reverted transaction used all its gas. Each call on the way down keeps a 64th back."""
    return gas_used >= limit * 9 // 10
