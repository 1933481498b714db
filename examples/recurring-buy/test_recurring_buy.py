from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def buy(price, last=None):
    return play(PROJECT, "buy", mocks={"now": {"result": price}, "last": {"value": last}})


def test_the_first_buy_is_the_usual_size_and_its_price_is_remembered():
    run = buy(2000)
    assert ([send.value for send in run.sends], run.steps["remember"]["value"]) == ([5 * 10**17], 2000)


def test_it_buys_twice_as_much_after_a_fall():
    assert [buy(price, last=2000).sends[0].value for price in (1901, 1900)] == [5 * 10**17, 10**18]
