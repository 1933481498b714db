import pytest

from rflow_engine.reorgs import reactions
from rflow_engine.reorgs.reactions import Absence, Reaction
from rflow_journal import moves
from rflow_journal.statuses import CancelReason, RunStatus
from tests.support.records import attempt, history, rollback, send, source_log

PAID = [send()]
VOID = [send(status="replaced", final=True, cancel=CancelReason.REORG)]
IN_FLIGHT = [send(status="pending")]


def absence(*, is_past_grace=True, trigger_is_gone=True, rolls_back=False):
    return Absence(is_past_grace, trigger_is_gone, rolls_back)


@pytest.mark.parametrize(
    ("lineage", "expected"),
    [
        (history("waiting_tx", sends=[send(status="queued")]), Reaction.ORPHAN),
        (history("completed"), Reaction.ORPHAN),
        (history("waiting_tx", sends=IN_FLIGHT), Reaction.HALT),
        (history("cancelled", sends=PAID), Reaction.HALT),
        (history("cancelled"), Reaction.NOTHING),
        (history("failed", error_kind="operator"), Reaction.NOTHING),
    ],
)
def test_a_lost_log_orphans_a_run_without_a_nonce_and_halts_one_with(lineage, expected):
    assert reactions.on_departure(lineage) is expected


@pytest.mark.parametrize(
    ("lineage", "away", "expected"),
    [
        (history("orphaned"), absence(), Reaction.NOTHING),
        (history("orphaned"), absence(trigger_is_gone=False), Reaction.START_OVER),
        (history("orphaned"), absence(trigger_is_gone=False, is_past_grace=False), Reaction.NOTHING),
        (history(sends=PAID), absence(), Reaction.NOTHING),
        (history("waiting_tx", sends=VOID), absence(), Reaction.ORPHAN),
        (history(sends=PAID), absence(rolls_back=True), Reaction.ROLL_BACK),
        (history(sends=PAID), absence(rolls_back=True, is_past_grace=False), Reaction.NOTHING),
        (history("waiting_tx", sends=IN_FLIGHT), absence(rolls_back=True), Reaction.NOTHING),
        (
            history("dead_letter", sends=PAID, rollbacks=[rollback("reorg")]),
            absence(rolls_back=True),
            Reaction.NOTHING,
        ),
    ],
)
def test_a_log_that_stays_away_is_acted_on_only_when_that_cannot_pay_or_refund_twice(lineage, away, expected):
    assert reactions.on_absence(lineage, away) is expected


@pytest.mark.parametrize(
    ("lineage", "still_gone", "expected"),
    [
        (history("orphaned"), [], Reaction.START_OVER),
        (history("orphaned"), [source_log("hear")], Reaction.START_OVER),
        (history("orphaned"), [source_log()], Reaction.NOTHING),
        (history(sends=PAID), [], Reaction.REDO_LOST_SENDS),
        (history(sends=PAID), [source_log("hear")], Reaction.NOTHING),
        (history("rolled_back", rollbacks=[rollback("reorg")]), [], Reaction.HALT),
    ],
)
def test_a_log_that_returns_revives_its_run_unless_that_was_rolled_back(lineage, still_gone, expected):
    assert reactions.on_return(lineage, still_gone) is expected


def test_a_log_with_other_values_is_back_only_for_an_orphan():
    assert reactions.counts_as_back(history("orphaned"), is_unchanged=False)
    assert reactions.counts_as_back(history(sends=PAID), is_unchanged=True)
    assert not reactions.counts_as_back(history(sends=PAID), is_unchanged=False)


@pytest.mark.parametrize(
    ("status", "sends", "is_declared", "expected"),
    [
        ("completed", PAID, True, Reaction.NOTHING),
        ("completed", [*VOID, *PAID], True, Reaction.NOTHING),
        ("completed", VOID, True, Reaction.START_OVER),
        ("completed", [send(status="reverted", final=True)], True, Reaction.DEAD_LETTER),
        ("completed", VOID, False, Reaction.HALT),
        ("cancelled", VOID, True, Reaction.HALT),
    ],
)
def test_a_recorded_payment_that_became_void_is_made_anew_only_if_rflow_raced_it(
    status, sends, is_declared, expected
):
    lineage = history(status, [attempt("pay")], sends)
    assert (
        reactions.on_lost_sends(lineage, reactions.lost_sends(lineage), is_declared=is_declared) is expected
    )


@pytest.mark.parametrize("status", RunStatus)
def test_no_reaction_asks_for_a_move_that_the_journal_refuses(status):
    needed = {
        Reaction.ORPHAN: moves.ORPHAN,
        Reaction.START_OVER: moves.START_OVER,
        Reaction.DEAD_LETTER: moves.START_OVER,
        Reaction.ROLL_BACK: moves.ROLL_BACK_REORG,
    }
    chosen = set()
    # Only a run whose lineage never took a nonce can be superseded.
    for sends in [[]] if status == RunStatus.SUPERSEDED else [[], PAID, VOID]:
        lineage = history(status, [attempt("pay")], sends)
        chosen |= {
            reactions.on_departure(lineage),
            reactions.on_absence(lineage, absence(trigger_is_gone=False)),
            reactions.on_absence(lineage, absence(rolls_back=True)),
            reactions.on_return(lineage, []),
            reactions.on_lost_sends(lineage, reactions.lost_sends(lineage), is_declared=True),
        }
    assert [reaction for reaction in chosen & needed.keys() if status not in needed[reaction].sources] == []
