"""Pacers against a limit, on a clock of the test's own."""

import heapq

import pytest

from rflow_chain.rpc.pacing import Pacer, fair_share


def served_each(limit, steps, seconds=120):
    """The calls a second that each of some pacers gets, when all of them want as many as they can have."""
    now = 0.0
    left = limit
    pacers = [Pacer(step, lambda: now) for step in steps]
    served = [0] * len(steps)
    turns = [(0.0, place, 0) for place in range(len(steps))]
    while now < seconds:
        at, place, count = heapq.heappop(turns)
        left = min(left + (at - now) * limit, limit)
        now = at
        pacer = pacers[place]
        if count:
            answered = count if count <= left else 0
            left -= answered
            served[place] += answered
            pacer.note(count, answered)
            heapq.heappush(turns, (now + 0.02 + pacer.rest_left, place, 0))
        else:
            count = int(min(100, pacer.batch_limit))
            heapq.heappush(turns, (now + pacer.reserve(count, is_urgent=False), place, count))
    return [each / seconds for each in served]


@pytest.mark.parametrize("limit", [15, 25, 50, 125])
def test_a_backlog_uses_most_of_an_unknown_limit(limit):
    assert served_each(limit, [1])[0] > 0.8 * limit


def test_processes_share_a_limit_and_the_eager_one_gets_more():
    indexer, executor = served_each(50, [1, 3])
    assert executor > indexer > 5 and executor + indexer > 40


def test_an_urgent_call_does_not_wait_behind_a_backfill():
    pacer = Pacer(clock=lambda: 0)
    pacer.share = 10
    pacer.reserve(100, is_urgent=False)
    assert (pacer.reserve(1, is_urgent=True), pacer.reserve(1, is_urgent=False)) == (0, pytest.approx(9.6))


def test_a_declared_limit_is_shared_by_need():
    assert (fair_share(30, [1, 1]), fair_share(30, [28, 1]), fair_share(30, [28, 28])) == (28, 14.5, 10)


def test_two_busy_services_and_an_idle_one_stay_within_rate_limit():
    indexer = executor = 10.0
    for _ in range(20):  # each uses all of its share
        indexer = fair_share(30, [executor, 0])
        executor = fair_share(30, [indexer, 0])
    assert indexer + executor <= 30
