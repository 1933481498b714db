from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")
VARIABLES = {"LEDGER_URL": "https://ledger.example.com/credits"}
SENDER = "0x" + "55" * 20
DEPOSIT = {"from": SENDER, "to": "0x" + "22" * 20, "token": "USDC", "amount": "25e6", "address_key": "c-17"}


def test_a_deposit_is_credited_and_swept():
    run = play(PROJECT, "credit", DEPOSIT, variables=VARIABLES)
    assert [call.body for call in run.calls] == [{"customer": "c-17", "token": "USDC", "amount": 25_000_000}]
    assert [send.args for send in run.sends] == [{"to": "0x" + "33" * 20, "amount": 25_000_000}]


def test_a_deposit_from_a_blocked_address_waits_for_a_person():
    run = play(PROJECT, "credit", DEPOSIT, variables=VARIABLES, sets={"blocked": [SENDER]})
    assert (run.status, run.calls, run.sends) == ("dead_letter", [], [])
