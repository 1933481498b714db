"""Draws projects and what happens to them, and holds rflow to its promises. docs/guarantees.md describes it."""

import asyncio

import pytest

from rflow_engine.sends.proof import Proof
from rflow_journal.statuses import SendEffect
from tests.integration.model import restores
from tests.integration.model.deposits.moves import play_deposits
from tests.integration.model.machine import play
from tests.integration.model.workflows import THEMES
from tests.support.effort import IS_LONG

pytestmark = pytest.mark.soak
SHARES, SEQUENCES_EACH = (10, 100) if IS_LONG else (2, 4)


@pytest.mark.parametrize("share", range(SHARES))
def test_the_promises_hold_whatever_happens(database_url, tmp_path, monkeypatch, share):
    payments = play(
        database_url, tmp_path, monkeypatch, themes=list(THEMES), count=SEQUENCES_EACH, share=share
    )
    assert len(payments) >= SEQUENCES_EACH
    assert sum(payments) > SEQUENCES_EACH


@pytest.mark.parametrize("share", range(4 if IS_LONG else 1))
def test_deposits_are_credited_once_and_swept_whatever_happens(database_url, tmp_path, monkeypatch, share):
    count = 50 if IS_LONG else 3
    sent = play_deposits(database_url, tmp_path, monkeypatch, range(share * count, (share + 1) * count))
    assert sum(sent) > count


@pytest.mark.parametrize("share", range(4 if IS_LONG else 1))
def test_nothing_is_paid_twice_or_lost_through_restores(database_url, tmp_path, monkeypatch, share):
    count = 50 if IS_LONG else 2
    seeds = range(share * count, (share + 1) * count)
    assert sum(play_deposits(database_url, tmp_path, monkeypatch, seeds, restores.play_one)) > count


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


SWEEP_SABOTAGES = {
    "a sweep takes what is not confirmed": (
        "rflow_executor.sending.turn.Turn.confirmed",
        lambda turn: asyncio.sleep(0, turn.head.number),
        "not at confirmation depth",
    ),
    "a run that found nothing stays so": (
        "rflow_engine.reorgs.undone_sweeps.relying_on",
        _nothing,
        "is left at",
    ),
    "gas money is credited": ("rflow_journal.accounts.ours_among", _nothing, "or is for nothing"),
}


@pytest.mark.skipif(not IS_LONG, reason="it may take a hundred sequences: `make soak`")
@pytest.mark.parametrize(("target", "stand_in", "complaint"), SWEEP_SABOTAGES.values(), ids=SWEEP_SABOTAGES)
def test_a_fault_in_sweeping_is_found(database_url, tmp_path, monkeypatch, target, stand_in, complaint):
    monkeypatch.setattr(target, stand_in)
    with pytest.raises(AssertionError, match=complaint):
        play_deposits(database_url, tmp_path, monkeypatch, range(200))


@pytest.mark.skipif(not IS_LONG, reason="it may take a hundred sequences: `make soak`")
@pytest.mark.parametrize(
    ("target", "stand_in", "complaint"),
    [
        ("rflow_journal.found.has_open_calls", _nothing, "is paid twice"),
        ("rflow_journal.workflows.origin", _nothing, "under a second key"),
    ],
    ids=["an equal call is not held", "keys go by a run's id"],
)
def test_a_fault_in_recovery_is_found(database_url, tmp_path, monkeypatch, target, stand_in, complaint):
    monkeypatch.setattr(target, stand_in)
    with pytest.raises(AssertionError, match=complaint):
        play_deposits(database_url, tmp_path, monkeypatch, range(200), restores.play_one)
