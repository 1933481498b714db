import pytest

from rflow_engine.lineages.resume_plan import ResumePlan, inheritance, lost_send, plan_resume
from tests.support.records import attempt, history, send, workflow

JOB = workflow("[{id: book, set: {}}, {id: pay, send_transaction: <PAY>}, {id: tell, set: {}}]")


def test_a_retry_goes_on_from_the_step_that_failed():
    record = [attempt("book"), attempt("pay", "failed")]
    assert plan_resume(JOB, record, "pay") == ResumePlan(["book"], [], ["pay", "tell"])


def test_a_step_that_was_added_ahead_of_a_recorded_one_is_skipped():
    assert plan_resume(JOB, [attempt("pay")]) == ResumePlan(["pay"], ["book"], ["tell"])


def test_a_half_done_for_each_is_run_again_and_not_skipped():
    record = [attempt("book"), attempt("pay/items"), attempt("pay/item/1")]
    assert plan_resume(JOB, record).to_run == ["pay", "tell"]


@pytest.mark.parametrize(
    ("made", "checkpoint", "kept"),
    [
        (send(), 0, ["book", "pay"]),
        (send(), 3, ["book", "pay", "tell"]),
        (send(status="reverted"), 0, ["book", "pay"]),
        (send(status="reverted", final=True), 0, []),
        (send(status="refused", final=True), 1, ["book"]),
    ],
)
def test_a_replay_never_starts_before_a_send_that_may_have_paid(made, checkpoint, kept):
    lineage = history(
        attempts=[attempt("book"), attempt("pay"), attempt("tell"), attempt("pay/undo")], sends=[made]
    )
    assert [done.step_key for done in inheritance(lineage, checkpoint)] == kept


@pytest.mark.parametrize(
    ("made", "lost"),
    [
        (send("pay"), None),
        (send("renamed"), "renamed"),
        (send("renamed", "reverted", final=True), None),
        (send("book"), "book"),
        (send("pay/item/1"), "pay/item/1"),
    ],
)
def test_a_send_whose_key_no_step_has_any_more_is_found(made, lost):
    assert lost_send(JOB, history(sends=[made])) == lost
