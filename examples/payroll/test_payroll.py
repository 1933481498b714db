from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_each_payee_is_paid_after_one_approval():
    payees = [{"id": "e-1", "wallet": "0x" + "22" * 20, "amount": "2500.50"}]
    run = play(PROJECT, "payroll", {"month": "2030-01", "payees": payees})
    assert [(send.args["amount"], send.needs_approval) for send in run.sends] == [(2_500_500_000, True)]
