from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_only_a_large_voucher_needs_an_approval():
    for amount, needs_approval in ((25 * 10**6, False), (1000 * 10**6, True)):
        run = play(PROJECT, "voucher", {"id": 17, "holder": "0x" + "22" * 20, "amount": amount})
        assert [(send.function, send.args["amount"], send.needs_approval) for send in run.sends] == [
            ("Voucher", amount, needs_approval)
        ]
