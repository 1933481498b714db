import pytest

from rflow_chain.records import Header
from rflow_indexer.chain.block_clock import BlockClock


def after(timestamps, stride=1):
    clock = BlockClock()
    clock.note((Header(n * stride, "", "", at, None, 0, 0) for n, at in enumerate(timestamps)), now=100)
    return clock


def test_a_regular_chain_is_asked_when_its_next_block_is_due():
    clock = after(range(0, 96, 12))
    assert [clock.next_poll(now) for now in (100, 112, 130)] == [pytest.approx(11.7), 1, 1]


def test_a_chain_that_mines_on_demand_is_asked_every_second():
    assert after([0, 5, 65, 70, 300, 305]).next_poll(100) == 1


def test_a_chain_is_fast_only_beside_the_poll():
    clock = after([0, 4, 8], stride=16)
    assert (clock.is_fast(1), clock.is_fast(0.25), after(range(0, 96, 2), stride=1).is_fast(1)) == (
        True,
        False,
        False,
    )


def test_a_fast_chain_stays_so_when_its_blocks_are_seen_one_by_one():
    clock = after([0, 4, 8], stride=16)
    clock.note((Header(n, "", "", n // 4, None, 0, 0) for n in range(33, 50)), now=101)
    assert clock.is_fast(1)
