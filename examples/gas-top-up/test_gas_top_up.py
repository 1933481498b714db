from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_each_empty_wallet_is_filled():
    run = play(PROJECT, "top-up", mocks={"balances": {"result": 0}})
    assert [send.value for send in run.sends] == [2 * 10**17] * 3
