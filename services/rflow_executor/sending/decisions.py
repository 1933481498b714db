"""What to do about an unmined send. Pure, so that it can be tested without a chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rflow_chain.fees import Bid, Market, opening_bid, replacement_bid
from rflow_journal.sends import SendAttempt
from rflow_project.models.chain import Gas


@dataclass(frozen=True, slots=True)
class Sign:
    bid: Bid


@dataclass(frozen=True, slots=True)
class Keep:
    """Go on broadcasting the newest attempt."""

    stuck_because: str | None = None


def decide(
    attempts: Sequence[SendAttempt], gas_limit: int, funds: int, market: Market, gas: Gas, now: datetime
) -> Sign | Keep:
    """`funds` is what the signer has left for this send's gas."""
    if not attempts:
        return Sign(opening_bid(market, gas.min_tip, gas.max_fee))
    last = attempts[-1]
    if now - last.created_at < gas.bump_after:
        return Keep()
    # From the last signed attempt, even if the node refused it: its pool may want more than we think.
    bid = replacement_bid(Bid(last.max_fee, last.tip), market, gas.min_tip, gas.max_fee)
    if bid is None:
        return Keep("the fee is at its ceiling: raise gas.max_fee")
    if bid.max_fee * gas_limit > funds:
        return Keep("the signer's balance is too low for a higher fee")
    return Sign(bid)
