"""What to bid for gas."""

from dataclasses import dataclass

# With no ceiling set, bumps stop at this multiple of the going rate. Otherwise a chain that halts for an
# hour would raise the bid a millionfold.
_DEFAULT_HEADROOM = 10


@dataclass(frozen=True, slots=True)
class Market:
    base_fee: int | None  # None on a chain without EIP-1559, where the tip is the whole price
    tip: int


@dataclass(frozen=True, slots=True)
class Bid:
    max_fee: int
    tip: int | None  # None makes a legacy transaction


def opening_bid(market: Market, min_tip: int, ceiling: int | None) -> Bid:
    tip = max(market.tip, min_tip)
    max_fee = _within(2 * (market.base_fee or 0) + tip, ceiling)
    return Bid(max_fee, None if market.base_fee is None else min(tip, max_fee))


def default_ceiling(market: Market, min_tip: int) -> int:
    return max(opening_bid(market, min_tip, None).max_fee, 1) * _DEFAULT_HEADROOM


def replacement_bid(last: Bid, market: Market, min_tip: int, ceiling: int | None) -> Bid | None:
    """A bid that pools take in place of the last one, or None when the ceiling leaves no room for it."""
    fresh = opening_bid(market, min_tip, ceiling)
    least = _outbid(last.max_fee)
    if least > (default_ceiling(market, min_tip) if ceiling is None else ceiling):
        return None
    max_fee = _within(max(fresh.max_fee, least), ceiling)
    # A legacy price counts as both the fee cap and the tip.
    least_tip = least if last.tip is None else _outbid(last.tip)
    return Bid(max_fee, None if fresh.tip is None else max(fresh.tip, least_tip))


def _outbid(price: int) -> int:
    """Clients want 10% more on both fields. Some want strictly more, even from a price of zero."""
    return -(-price * 9 // 8) + 1


def _within(price: int, ceiling: int | None) -> int:
    """A price too close to the ceiling to be outbid goes to the ceiling, or the rest could never be used."""
    return price if ceiling is None or _outbid(price) <= ceiling else ceiling
