from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_a_small_bill_goes_by_the_module_and_a_large_one_to_the_owners():
    for amount, signer in (("1200e6", "petty-cash"), ("5000e6", "board")):
        run = play(PROJECT, "bill", {"to": "0x" + "22" * 20, "amount": amount})
        assert [send.signer for send in run.sends] == [signer]
