"""What `approvals review` prints."""

import httpx

from rflowctl import client
from rflowctl.commands import approvals


def test_an_earlier_rejection_without_a_reason_says_so(monkeypatch, capsys):
    review = {name: [] for name in ("totals", "held_by", "items", "budgets")}
    review |= {"standing": "has 0 of 1 approval(s)", "states": {}, "cannot_approve": None}
    review["rejections"] = [{"by": "ann", "reason": None}]
    monkeypatch.setattr(client, "request", lambda *_, **__: httpx.Response(200, json=review))
    approvals.review("an-id")
    assert "REJECTED before, by ann: no reason given" in capsys.readouterr().out
