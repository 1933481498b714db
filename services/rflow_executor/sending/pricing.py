"""What to do about an unmined send. Pure, so that it can be tested without a chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rflow_chain.errors import Meaning, NodeError
from rflow_chain.fees import Bid, Market, default_ceiling, opening_bid, replacement_bid
from rflow_engine.incidents.overview import AT_THE_CEILING, AT_THE_FEE_CAP
from rflow_journal.sends import SendAttempt
from rflow_project.models.chain import Gas


@dataclass(frozen=True, slots=True)
class Sign:
    """Sign a new transaction at this price."""

    bid: Bid


@dataclass(frozen=True, slots=True)
class Keep:
    """Go on broadcasting the newest attempt."""

    stuck_because: str | None = None
    lack: int = 0  # how much more coin would let it go on


def decide(
    attempts: Sequence[SendAttempt],
    gas_limit: int,
    funds: int,
    market: Market,
    gas: Gas,
    now: datetime,
    *,
    as_noop: bool = False,
    rejection: NodeError | None = None,
    fee_cap: int | None = None,
    held_until: datetime | None = None,
) -> Sign | Keep:
    """Whether to sign a send anew, and at what price.

    `funds` is what the signer has left for this send's gas, and `rejection` is the node's, of its last attempt.
    `fee_cap` is the node's, for a whole transaction. `held_until` is when a full pool last kept the send out.
    """
    meaning = rejection and rejection.meaning
    ceiling = gas.max_fee
    min_tip = gas.min_tip
    if rejection and meaning == Meaning.UNDERPRICED:
        min_tip = max(min_tip, rejection.minimum)
    if as_noop:
        payload_fees = [attempt.max_fee for attempt in attempts if not attempt.is_noop]
        ceiling = 2 * (ceiling or max([default_ceiling(market, min_tip), *payload_fees]))
    stuck_because = AT_THE_CEILING
    if fee_cap and fee_cap // gas_limit < (ceiling or default_ceiling(market, min_tip)):
        ceiling = fee_cap // gas_limit
        stuck_because = AT_THE_FEE_CAP
    if not attempts:
        return Sign(opening_bid(market, min_tip, ceiling))
    last = attempts[-1]
    is_other_call = as_noop != last.is_noop
    if not is_other_call and meaning == Meaning.NO_FUNDS:
        return Keep("the signer's balance is too low: top it up", max(last.max_fee * gas_limit - funds, 0))
    needs_more_gas = not is_other_call and gas_limit > last.gas_limit
    if not (
        is_other_call
        or needs_more_gas
        or meaning == Meaning.UNDERPRICED
        or now - max(last.created_at, held_until or last.created_at) >= gas.bump_after
    ):
        return Keep()
    # From the last signed attempt, even if the node refused it: its pool may want more than we think.
    bid = replacement_bid(Bid(last.max_fee, last.tip), market, min_tip, ceiling)
    if bid is None and not needs_more_gas:
        return Keep(stuck_because)
    bid = bid or Bid(last.max_fee, last.tip)
    if bid.max_fee * gas_limit > funds:
        return Keep("the signer's balance is too low for a higher fee", bid.max_fee * gas_limit - funds)
    return Sign(bid)
