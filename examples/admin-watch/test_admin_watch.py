from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")
VARIABLES = {"PAGERDUTY_URL": "https://events.pagerduty.com"}
SENDER = "0x" + "55" * 20
CALL = {"from": SENDER, "function": "updateDelay", "args": {"newDelay": 0}}


def test_a_failed_admin_call_pages_unless_its_sender_is_muted():
    (notice,) = play(PROJECT, "failed-admin-call", CALL, variables=VARIABLES).notices
    assert (notice.severity, "updateDelay" in notice.message) == ("critical", True)
    assert (
        play(PROJECT, "failed-admin-call", CALL, variables=VARIABLES, sets={"muted": [SENDER]}).status
        == "skipped"
    )
