"""Draws projects and what happens to them, and holds rflow to its promises. docs/guarantees.md describes it."""

import pytest

from rflow_engine.sends.proof import Proof
from rflow_journal.statuses import SendEffect
from tests.integration.model.machine import play
from tests.integration.model.workflows import THEMES
from tests.support.effort import IS_LONG

pytestmark = pytest.mark.soak
SHARES, SEQUENCES_EACH = (10, 100) if IS_LONG else (2, 12)


@pytest.mark.parametrize("share", range(SHARES))
def test_the_promises_hold_whatever_happens(database_url, tmp_path, monkeypatch, share):
    payments = play(
        database_url, tmp_path, monkeypatch, themes=list(THEMES), count=SEQUENCES_EACH, share=share
    )
    assert len(payments) >= SEQUENCES_EACH
    assert sum(payments) > SEQUENCES_EACH


async def _nothing(*_):
    return []


# Each has the theme that meets it soonest, what is replaced, its stand-in, and what the oracle must say.
SABOTAGES = {
    "a lineage takes the other branch too": (
        "replays",
        "rflow_engine.lineages.branches.rivals_that_paid",
        lambda *_: [],
        "it takes both branches",
    ),
    "a compensation has today's vars": (
        "edits",
        "rflow_executor.runner.compensating._as_it_ran",
        lambda then, current: current,
        "it compensates (with other values|at another contract)",
    ),
    "a receipt is taken for a transfer": (
        "tokens",
        "rflow_engine.sends.proof._token_proof",
        lambda *_: Proof(SendEffect.TOOK_EFFECT),
        "did not happen|had no effect|named to nobody|is rolled back, and|did not compensate|is told",
    ),
    "a send's own logs are not watched": (
        "reorgs",
        "rflow_engine.reorgs.remined_sends._events_differ",
        lambda *_: False,
        "its quote is now",
    ),
    "a revived lineage is not counted again": (
        "backends",
        "rflow_journal.counters.given_back",
        _nothing,
        "past its counter's max",
    ),
    "a renamed step is done again": (
        "edits",
        "rflow_engine.lineages.resume_plan.lost_key",
        lambda *_: None,
        "under another Idempotency-Key|paid twice|made anew",
    ),
}


@pytest.mark.skipif(not IS_LONG, reason="it may take a hundred sequences: `make soak`")
@pytest.mark.parametrize(("theme", "target", "stand_in", "complaint"), SABOTAGES.values(), ids=SABOTAGES)
def test_a_fault_that_is_put_back_is_found(
    database_url, tmp_path, monkeypatch, theme, target, stand_in, complaint
):
    monkeypatch.setattr(target, stand_in)
    with pytest.raises(AssertionError, match=complaint):
        play(database_url, tmp_path, monkeypatch, themes=[theme], count=200, share=0)
