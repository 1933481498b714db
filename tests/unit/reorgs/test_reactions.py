import pytest

from rflow_engine.reorgs import reactions
from rflow_engine.reorgs.reactions import Absence, Reaction
from rflow_journal import moves
from rflow_journal.lineage_notes import Closure
from rflow_journal.statuses import CancelReason, RunStatus, SendEffect
from tests.support.records import NOW, account, attempt, call, gone_log, rollback, send, workflow

JOB = workflow("""
    - {id: fee, send_transaction: <PAY>}
    - {id: hear, wait_for: <WAIT>}
    - {id: book, http_call: {url: "http://a", body: {}}}
    - {id: pay, send_transaction: <PAY>}
""")
PAID = [send()]
VOID = [send(status="replaced", final=True, cancel=CancelReason.REORG)]
IN_FLIGHT = [send(status="pending")]
TRIGGER = gone_log()
HEARD = gone_log("hear")
CLOSED = Closure(None, "ann", "paid by hand", NOW)


def lineage(status="completed", sends=(), attempts=(), gone=(TRIGGER,), **history):
    return account(JOB, status, attempts, sends, source_logs=gone, **history)


def absence(*, is_past_grace=True, rolls_back=False):
    return Absence(is_past_grace, rolls_back)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (lineage("waiting_tx", [send(status="queued")]), Reaction.ORPHAN),
        (lineage("completed"), Reaction.ORPHAN),
        (lineage("waiting_tx", IN_FLIGHT), Reaction.HALT),
        (lineage("cancelled", PAID), Reaction.HALT),
        (lineage("cancelled"), Reaction.NOTHING),
        (lineage("failed", run_values={"error_kind": "operator"}), Reaction.NOTHING),
        (lineage("waiting_delay", [send("fee")], gone=[HEARD]), Reaction.REDO_FROM_STEP),
        (lineage("completed", [send("fee"), *PAID], gone=[HEARD]), Reaction.HALT),
    ],
)
def test_a_lost_log_orphans_a_run_without_a_nonce_and_halts_one_that_paid_for_it(found, expected):
    assert reactions.on_departure(found, found.gone_logs) is expected


@pytest.mark.parametrize(
    ("found", "away", "expected"),
    [
        (lineage("orphaned"), absence(), Reaction.NOTHING),
        (lineage("orphaned", gone=[HEARD]), absence(), Reaction.START_OVER),
        (lineage("orphaned", gone=[HEARD]), absence(is_past_grace=False), Reaction.NOTHING),
        (lineage("orphaned", attempts=[call("book")], gone=[HEARD]), absence(), Reaction.NOTHING),
        (lineage("orphaned", attempts=[call("book")]), absence(rolls_back=True), Reaction.ROLL_BACK),
        (lineage(sends=PAID), absence(), Reaction.NOTHING),
        (lineage("waiting_tx", VOID), absence(), Reaction.ORPHAN),
        (lineage(sends=PAID), absence(rolls_back=True), Reaction.ROLL_BACK),
        (lineage(sends=PAID), absence(rolls_back=True, is_past_grace=False), Reaction.NOTHING),
        (lineage(sends=PAID, closure=CLOSED), absence(rolls_back=True), Reaction.NOTHING),
        (lineage("waiting_tx", IN_FLIGHT), absence(rolls_back=True), Reaction.NOTHING),
        (
            lineage("dead_letter", PAID, rollbacks=[rollback("reorg", "dead_letter")]),
            absence(rolls_back=True),
            Reaction.NOTHING,
        ),
    ],
)
def test_a_log_that_stays_away_is_acted_on_only_when_that_cannot_pay_or_refund_twice(found, away, expected):
    assert reactions.on_absence(found, away) is expected


@pytest.mark.parametrize(
    ("found", "back", "expected"),
    [
        (lineage("orphaned"), TRIGGER, Reaction.START_OVER),
        (lineage("orphaned", gone=[TRIGGER, HEARD]), TRIGGER, Reaction.START_OVER),
        (lineage("orphaned", gone=[TRIGGER, HEARD]), HEARD, Reaction.NOTHING),
        (lineage(sends=PAID), TRIGGER, Reaction.REDO_LOST_SENDS),
        (lineage(sends=PAID, gone=[TRIGGER, HEARD]), TRIGGER, Reaction.NOTHING),
        (lineage("rolled_back", rollbacks=[rollback("reorg")]), TRIGGER, Reaction.HALT),
    ],
)
def test_a_log_that_returns_revives_its_run_unless_that_was_rolled_back(found, back, expected):
    assert reactions.on_return(found, back) is expected


def test_a_log_with_other_values_is_back_only_for_an_orphan_that_has_not_acted():
    assert reactions.counts_as_back(lineage("orphaned"), TRIGGER, is_unchanged=False)
    assert reactions.counts_as_back(lineage(sends=PAID), TRIGGER, is_unchanged=True)
    assert not reactions.counts_as_back(lineage(sends=PAID), TRIGGER, is_unchanged=False)
    assert not reactions.counts_as_back(
        lineage("orphaned", attempts=[call("book")]), TRIGGER, is_unchanged=False
    )


@pytest.mark.parametrize(
    ("status", "sends", "is_declared", "expected"),
    [
        ("completed", PAID, True, Reaction.NOTHING),
        ("completed", [*VOID, *PAID], True, Reaction.NOTHING),
        ("completed", VOID, True, Reaction.START_OVER),
        ("completed", [send(status="reverted", final=True)], True, Reaction.DEAD_LETTER),
        ("completed", [send(effect=SendEffect.NO_EFFECT, final=True)], True, Reaction.DEAD_LETTER),
        ("completed", [send(effect=SendEffect.UNKNOWN)], True, Reaction.DEAD_LETTER),
        ("completed", VOID, False, Reaction.HALT),
        ("cancelled", VOID, True, Reaction.HALT),
    ],
)
def test_a_recorded_payment_that_became_void_is_made_anew_only_if_rflow_raced_it(
    status, sends, is_declared, expected
):
    found = lineage(status, sends, [attempt("pay")], gone=[])
    assert reactions.on_lost_sends(found, is_declared=is_declared) is expected


def test_a_changed_result_is_taken_unless_a_later_step_has_acted():
    waiting = lineage("waiting_delay", [send("fee")], [attempt("fee")], gone=[])
    assert reactions.on_changed_step(waiting, matters_from="fee") is Reaction.REDO_FROM_STEP
    booked = lineage("waiting_delay", [send("fee")], [attempt("fee"), call("book")], gone=[])
    assert reactions.on_changed_step(booked, matters_from="fee") is Reaction.HALT
    assert reactions.on_changed_step(booked, matters_from="book") is Reaction.REDO_FROM_STEP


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
        for log in (TRIGGER, HEARD):
            found = lineage(status, sends, [attempt("pay")], gone=[log])
            chosen |= {
                reactions.on_departure(found, [log]),
                reactions.on_absence(found, absence()),
                reactions.on_absence(found, absence(rolls_back=True)),
                reactions.on_return(found, log),
                reactions.on_lost_sends(found, is_declared=True),
            }
    assert [reaction for reaction in chosen & needed.keys() if status not in needed[reaction].sources] == []
