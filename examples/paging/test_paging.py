from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_a_payout_that_reverts_is_a_dead_letter():
    run = play(
        PROJECT,
        "payout",
        {"to": "0x" + "22" * 20, "amount": 5},
        {"pay": {"error": "no funds"}},
        variables={"PAGERDUTY_URL": "https://events.pagerduty.com"},
    )
    assert (run.status, run.error.kind, run.sends) == ("dead_letter", "reverted", [])
