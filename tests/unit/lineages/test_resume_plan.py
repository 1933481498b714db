import pytest

from rflow_engine.lineages.resume_plan import lost_key, plan_replay, plan_retry
from tests.support.records import account, approval, attempt, call, send, workflow

JOB = workflow("[{id: book, set: {}}, {id: pay, send_transaction: <PAY>}, {id: tell, set: {}}]")
BOOKED = attempt("book", action="set")
TOLD = attempt("tell", action="set")
POST = "http_call: {url: 'http://a', body: {}}"


def course(plan):
    return plan.recorded, plan.skipped, plan.to_run


def test_a_retry_goes_on_from_the_step_that_failed():
    failed = account(
        JOB, "dead_letter", [BOOKED, attempt("pay", "failed")], run_values={"error": {"step_id": "pay"}}
    )
    plan = plan_retry(failed, JOB)
    assert (course(plan), plan.may_send) == ((["book"], [], ["pay", "tell"]), ["pay"])


def test_a_step_that_was_added_ahead_of_a_recorded_one_is_skipped():
    plan = plan_retry(account(JOB, "dead_letter", [attempt("pay")], [send()]), JOB)
    assert course(plan) == (["pay"], ["book"], ["tell"])


def test_a_half_done_for_each_is_run_again_and_not_skipped():
    record = [BOOKED, attempt("pay/items", action="for_each"), attempt("pay/item/1")]
    assert plan_retry(account(JOB, "dead_letter", record, [send("pay/item/1")]), JOB).to_run == [
        "pay",
        "tell",
    ]


@pytest.mark.parametrize(
    ("made", "result", "checkpoint", "kept"),
    [
        (send(), "completed", 0, ["book", "pay"]),
        (send(), "completed", 3, ["book", "pay", "tell"]),
        (send(status="reverted"), "continued", 0, ["book", "pay"]),
        (send(status="reverted", final=True), "continued", 0, []),
        (send(status="refused", final=True), "continued", 1, ["book"]),
    ],
)
def test_a_replay_never_starts_before_a_send_that_may_have_paid(made, result, checkpoint, kept):
    record = [BOOKED, attempt("pay", result), TOLD, attempt("pay/undo")]
    plan = plan_replay(account(JOB, attempts=record, sends=[made]), JOB, checkpoint)
    assert [done.step_key for done in plan.kept] == kept


def test_a_decision_not_to_send_binds_once_the_lineage_has_paid():
    job = workflow("[{id: small, send_transaction: <PAY>}, {id: large, send_transaction: <PAY>}]")
    paid = account(job, attempts=[attempt("small"), attempt("large", "skipped")], sends=[send("small")])
    assert plan_replay(paid, job, 0).to_run == []
    unpaid = account(job, attempts=[attempt("small", "skipped"), attempt("large", "skipped")])
    assert plan_replay(unpaid, job, 0).to_run == ["small", "large"]


def test_a_payment_that_a_reorg_made_void_is_not_taken_for_a_new_step():
    job = workflow("[{id: first, send_transaction: <PAY>}, {id: second, send_transaction: <PAY>}]")
    made = [send("first", "reverted", final=True), send("second")]
    plan = plan_replay(account(job, "dead_letter", [attempt("first"), attempt("second")], made), job, 0)
    assert course(plan) == (["second"], [], ["first"])


def lost(lineage, now):
    entry = lost_key(lineage, now, plan_replay(lineage, now, 0))
    return entry and entry.key


@pytest.mark.parametrize(
    ("made", "key"),
    [
        (send("pay"), None),
        (send("renamed"), "renamed"),
        (send("renamed", "reverted", final=True), None),
        (send("book"), "book"),
        (send("pay/item/1"), "pay/item/1"),
    ],
)
def test_a_send_whose_key_no_step_has_any_more_is_found(made, key):
    assert lost(account(JOB, sends=[made]), JOB) == key


@pytest.mark.parametrize(
    ("action", "traces"),
    [
        (POST, {"attempts": [call("old")]}),
        (POST, {"attempts": [call("old", "failed", error={"outcome_unknown": True})]}),
        ("wait_for: <WAIT>", {"attempts": [attempt("old", action="wait_for")]}),
        ("send_transaction: <PAY>", {"approvals": [approval("old", "rejected")]}),
    ],
)
def test_a_renamed_call_wait_or_rejected_send_is_found_and_a_removed_one_is_not(action, traces):
    lineage = account(workflow(f"[{{id: old, {action}}}]"), "dead_letter", **traces)
    assert lost(lineage, workflow(f"[{{id: new, {action}}}]")) == "old"
    assert lost(lineage, workflow("[{id: new, set: {}}]")) is None


def test_a_void_payment_whose_step_was_renamed_is_not_skipped_as_new():
    def job(first):
        return workflow(
            f"[{{id: {first}, send_transaction: <PAY>}}, {{id: second, send_transaction: <PAY>}}]"
        )

    made = [send("first", "reverted", final=True), send("second")]
    assert (
        lost(account(job("first"), "dead_letter", [attempt("first"), attempt("second")], made), job("other"))
        == "first"
    )


def test_what_was_worked_out_from_a_void_payment_is_worked_out_again():
    job = workflow("""
        - {id: swap, send_transaction: <PAY>}
        - {id: got, set: {amount: "${{ steps.swap.events }}"}}
        - {id: other, set: {}}
    """)
    record = [attempt("swap"), attempt("got", action="set"), attempt("other", action="set")]
    lineage = account(job, "dead_letter", record, [send("swap", "reverted", final=True)])
    assert plan_retry(lineage, job).to_run == ["swap", "got"]


@pytest.mark.parametrize(
    ("second", "may_send"), [(send("pay/item/2"), []), (send("pay/item/2", "refused"), ["pay"])]
)
def test_a_for_each_may_send_while_any_item_is_unpaid(second, may_send):
    job = workflow("{id: pay, for_each: {items: [1, 2]}, send_transaction: <PAY>}")
    record = [
        attempt("pay/items", action="for_each", output={"items": {"1": 1, "2": 2}}),
        attempt("pay/item/1"),
    ]
    assert (
        plan_retry(account(job, "cancelled", record, [send("pay/item/1"), second]), job).may_send == may_send
    )
