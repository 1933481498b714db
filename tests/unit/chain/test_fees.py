from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflow_chain.fees import Bid, Market, opening_bid, replacement_bid
from rflow_chain.records import Receipt
from rflow_executor.sending.pricing import Keep, Sign, decide
from rflow_project.models.chain import Gas

prices = st.integers(0, 10**12)
markets = st.builds(Market, st.none() | prices, prices)
NOW = datetime(2030, 1, 1, tzinfo=UTC)


@given(markets, markets, prices, st.none() | prices)
def test_a_replacement_beats_the_strictest_pool_and_respects_the_ceiling(first, later, min_tip, ceiling):
    old = opening_bid(first, min_tip, ceiling)
    new = replacement_bid(old, later, min_tip, ceiling)
    for bid in filter(None, (old, new)):
        assert (bid.tip or 0) <= bid.max_fee <= (bid.max_fee if ceiling is None else ceiling)
    if new:
        old_tip, new_tip = (bid.max_fee if bid.tip is None else bid.tip for bid in (old, new))
        assert new.max_fee * 10 > old.max_fee * 11
        assert new_tip * 10 > old_tip * 11


def _last_bid(market, ceiling):
    bid = opening_bid(market, 0, ceiling)
    for _ in range(1000):
        if (higher := replacement_bid(bid, market, 0, ceiling)) is None:
            return bid
        bid = higher
    raise AssertionError("the bids never stop")


def test_bumps_end_exactly_at_the_ceiling():
    assert _last_bid(Market(10, 1), 1000).max_fee == 1000


def test_without_a_ceiling_a_halted_chain_does_not_drain_the_signer():
    assert 150 < _last_bid(Market(10, 1), None).max_fee <= 210


def _decide(age, funds=10**18, **gas):
    attempt = SimpleNamespace(
        max_fee=100, tip=10, is_noop=False, gas_limit=21_000, created_at=NOW - timedelta(seconds=age)
    )
    return decide([attempt], 21_000, funds, Market(40, 10), Gas(**gas), NOW)


def test_a_send_is_bumped_only_when_due_allowed_and_affordable():
    assert _decide(29) == Keep()
    assert _decide(30) == Sign(Bid(114, 13))
    assert "ceiling" in _decide(30, max_fee=110).stuck_because
    assert "balance" in _decide(30, funds=21_000 * 113).stuck_because


@pytest.mark.parametrize(
    ("fork", "operators"), [({}, 2 + 5), ({"daFootprintGasScalar": "0x1"}, 200_000_000 + 5)]
)
def test_an_op_stack_receipt_counts_the_operators_fee(fork, operators):
    place = {
        "transactionHash": "0xaa",
        "blockNumber": "0x1",
        "blockHash": "0xbb",
        "status": "0x1",
        "logs": [],
    }
    fees = {
        "gasUsed": hex(1000),
        "effectiveGasPrice": "0x1",
        "operatorFeeScalar": hex(2000),
        "operatorFeeConstant": "0x5",
    }
    assert Receipt.parse(place | fees | fork).fee == 1000 + operators
