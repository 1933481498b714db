from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_a_rejected_burn_is_refunded_and_not_minted():
    mocks = {"attest": [{"status": 404}, {"body": {"status": "rejected"}}]}
    run = play(
        PROJECT,
        "bridge",
        {"to": "0x" + "22" * 20, "amount": 5},
        mocks,
        variables={"ATTESTER_URL": "https://attester.example.com"},
    )
    assert [send.function for send in run.sends] == ["burn", "refund"]
