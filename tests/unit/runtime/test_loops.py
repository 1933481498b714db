import pytest

from rflow_runtime.loops import until_next_multiple


@pytest.mark.parametrize(
    ("clock", "period", "wakes_at"),
    [(100.3, 2, 102), (101.7, 2, 102), (101.7, 1, 102), (102.0, 2, 104), (101.999, 2, 104)],
    ids=["early", "late", "another period", "on time", "a timer that fired early"],
)
def test_loops_wake_together_and_once_a_period(monkeypatch, clock, period, wakes_at):
    monkeypatch.setattr("time.monotonic", lambda: clock)
    assert clock + until_next_multiple(period) == pytest.approx(wakes_at)
