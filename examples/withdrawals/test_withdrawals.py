from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")
ORDER = {"customer": "c-1", "to": "0x" + "22" * 20, "amount": 1000 * 10**6}


def withdraw(mocks):
    return play(PROJECT, "withdraw", ORDER, mocks, variables={"RISK_URL": "https://risk.example.com/checks"})


def test_a_cleared_withdrawal_is_paid_less_the_fee():
    run = withdraw({"verdict": {"body": {"ok": True}}})
    assert (run.status, run.output["paid"]) == ("completed", 990 * 10**6)
    assert [send.args for send in run.sends] == [{"to": ORDER["to"], "amount": 990 * 10**6}]


def test_a_declined_withdrawal_is_not_paid():
    run = withdraw({"verdict": {"body": {"ok": False}}})
    assert (run.error.message, run.sends) == ("The risk check declined it", [])


def test_the_daily_limit_stops_it_before_the_risk_check():
    run = withdraw({"limit": {"value": 9500 * 10**6}})
    assert (run.error.kind, run.calls, run.sends) == ("limit", [], [])
