from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_a_large_withdrawal_pauses_the_protocol():
    run = play(
        PROJECT, "guard", {"to": "0x" + "22" * 20, "amount": 100 * 10**18}, {"paused": {"result": False}}
    )
    assert ([send.function for send in run.sends], run.notices[0].severity) == (["pause"], "critical")
