from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")
HOT = "0x" + "11" * 20


def arrives(to, value):
    return play(PROJECT, "sweep", {"from": "0x" + "22" * 20, "to": to, "value": value}, signers={"hot": HOT})


def test_what_reaches_the_hot_wallet_is_forwarded():
    assert [send.args["amount"] for send in arrives(HOT, 500).sends] == [500]


def test_other_transfers_are_passed_over():
    assert arrives("0x" + "33" * 20, 500).status == "skipped"
