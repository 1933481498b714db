import pytest
from hypothesis import given
from hypothesis import strategies as st

from rflow_chain import gas

BLOCK = 30_000_000


@given(st.integers(21_000, BLOCK))
def test_a_limit_covers_the_need_and_fits_the_block(needed):
    limit = gas.with_margin(needed, BLOCK)
    assert needed <= limit <= gas.raised(limit, BLOCK) <= BLOCK


@pytest.mark.parametrize(("needed", "limit"), [(21_000, 21_000), (100_000, 145_000), (15_000_000, 2**24)])
def test_the_margin_stops_at_a_transactions_cap(needed, limit):
    assert gas.with_margin(needed, BLOCK) == limit
