from datetime import timedelta
from uuid import UUID

import pytest

from rflow_engine.lineages.entries import State
from rflow_journal.lineage_notes import EarlierSettlement
from rflow_journal.statuses import SendEffect
from tests.support.records import (
    NOW,
    RUN_ID,
    account,
    approval,
    attempt,
    call,
    gone_log,
    rollback,
    run,
    send,
    workflow,
)

JOB = workflow("""
    - {id: book, http_call: {url: "http://a", body: {}}}
    - {id: hear, wait_for: <WAIT>}
    - {id: pay, send_transaction: <PAY>}
""")
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("attempts", "sends", "state"),
    [
        ([], [], State.NOT_REACHED),
        ([attempt("pay", "skipped")], [], State.DECIDED_AGAINST),
        ([], [send(status="pending")], State.IN_FLIGHT),
        ([], [send()], State.TOOK_EFFECT),
        ([], [send(status="refused")], State.VOID),
        ([], [send(status="reverted")], State.NO_EFFECT),
        ([attempt("pay")], [send(status="reverted", final=True)], State.VOID),
        ([], [send(effect=SendEffect.NO_EFFECT)], State.NO_EFFECT),
        ([], [send(effect=SendEffect.NO_EFFECT, final=True)], State.VOID),
        ([], [send(effect=SendEffect.UNKNOWN, final=True)], State.UNKNOWN),
        ([], [send(effect=SendEffect.NO_EFFECT, final=True), send()], State.TOOK_EFFECT),
    ],
)
def test_what_is_known_of_a_payment(attempts, sends, state):
    assert account(JOB, attempts=attempts, sends=sends).entry("pay").state is state


def test_a_transfer_that_the_first_release_only_suspected_is_unknown():
    suspected = send(error={"kind": "no_effect"}, final=True, steps_revision=None, defined_as=None)
    assert account(JOB, sends=[suspected]).entry("pay").state is State.UNKNOWN


def test_an_operators_word_settles_an_unknown_send():
    lineage = account(JOB, sends=[send(effect=SendEffect.UNKNOWN, final=True)])
    assert lineage.with_word({"pay": True}, "ann").entry("pay").state is State.TOOK_EFFECT
    assert lineage.with_word({"pay": False}, "ann").entry("pay").state is State.VOID


def test_a_run_that_starts_over_forgets_its_waits_and_not_its_calls():
    lineage = account(
        JOB, attempts=[call("book"), attempt("hear", action="wait_for")], run_values={"life": 2}
    )
    assert [entry.key for entry in lineage.in_state(State.TOOK_EFFECT)] == ["book"]


def test_a_rejection_stands_until_somebody_approves():
    asked = [approval("pay", "rejected"), approval("pay", "expired")]
    assert account(JOB, approvals=asked).rejected
    assert not account(JOB, approvals=[*asked, approval("pay", "approved")]).rejected


def test_a_repair_that_does_nothing_new_does_not_reopen_the_window():
    paid = {"attempts": [attempt("pay")], "sends": [send(decided_at=NOW)]}
    replay = run(id=UUID(int=2), created_at=NOW + HOUR, settled_at=NOW + HOUR)
    assert account(JOB, runs=[run(settled_at=NOW), replay], **paid).window_start == NOW
    retried = {
        "run_values": {"settled_at": NOW + 3 * HOUR},
        "settlements": [EarlierSettlement(RUN_ID, NOW, NOW + HOUR)],
    }
    assert account(JOB, **paid, **retried).window_start == NOW
    paid_by_the_retry = [send(decided_at=NOW + 2 * HOUR)]
    assert account(JOB, sends=paid_by_the_retry, **retried).window_start == NOW + 3 * HOUR


def test_a_lost_log_is_a_flag_only_once_something_after_it_has_acted():
    booked = {"attempts": [call("book")]}
    assert account(JOB, source_logs=[gone_log()], **booked).flags
    assert not account(JOB, source_logs=[gone_log("hear")], **booked).flags
    assert account(JOB, source_logs=[gone_log("hear")], sends=[send()]).flags


def test_only_a_rollback_that_answers_the_reorg_clears_its_flag():
    lost = {"source_logs": [gone_log()], "sends": [send(), send("pay/undo")]}
    assert not account(JOB, "rolled_back", rollbacks=[rollback("reorg")], **lost).flags
    assert account(JOB, "rolled_back", rollbacks=[rollback("failure")], **lost).flags
