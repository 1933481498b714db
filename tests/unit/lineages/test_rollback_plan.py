from rflow_engine.lineages.rollback_plan import plan_rollback
from rflow_journal.statuses import SendEffect
from tests.support.records import account, attempt, call, send, workflow

JOB = workflow("""
    - {id: book, http_call: {url: "http://a", body: {}}, compensate: {http_call: {url: "http://b"}}}
    - {id: look, http_call: {url: "http://a"}}
    - {id: tell, http_call: {url: "http://a", body: {}}}
    - {id: nag, http_call: {url: "http://a", body: {}}, poll: {until: "${{ output.body.ok }}", timeout: 1m}}
    - {id: pay, send_transaction: <PAY>, compensate: {send_transaction: <PAY>}}
    - {id: fee, send_transaction: <PAY>}
    - {id: tip, send_transaction: <PAY>, compensate: none}
""")


def plan(*attempts, sends=()):
    found = plan_rollback(account(JOB, attempts=attempts, sends=sends))
    return [undo.key for undo in found.left], found.uncompensated, list(found.irreversible)


def test_steps_are_undone_last_first_and_what_cannot_be_is_named():
    steps = [call("book"), call("look"), call("tell"), attempt("pay"), attempt("fee"), attempt("tip")]
    assert plan(*steps, sends=[send("pay"), send("fee"), send("tip")]) == (["pay", "book"], ["tell"], ["fee"])


def test_a_payment_that_a_reorg_has_undone_is_not_refunded():
    assert plan(attempt("pay"), sends=[send("pay", "reverted", final=True)]) == ([], [], [])


def test_a_transfer_without_effect_is_not_refunded_and_an_unknown_one_bars_the_rollback():
    failed = attempt("pay", "failed")
    assert plan(failed, sends=[send(effect=SendEffect.NO_EFFECT)]) == ([], [], [])
    assert plan(failed, sends=[send(effect=SendEffect.UNKNOWN)]) == ([], [], ["pay"])


def test_a_refund_that_a_reorg_has_undone_is_made_again():
    steps = [attempt("pay"), attempt("pay/undo")]
    assert plan(*steps, sends=[send(), send("pay/undo")]) == ([], [], [])
    assert plan(*steps, sends=[send(), send("pay/undo", "reverted", final=True)]) == (["pay"], [], [])


def test_only_the_paid_items_of_a_for_each_are_refunded():
    steps = [attempt("pay/items", action="for_each"), attempt("pay/item/1"), attempt("pay/item/2", "failed")]
    assert plan(*steps, sends=[send("pay/item/1")]) == (["pay/item/1"], [], [])


def test_a_call_whose_outcome_is_unknown_bars_the_rollback_until_it_has_completed():
    lost = call("book", "failed", error={"outcome_unknown": True})
    assert plan(lost) == ([], [], ["book"])
    assert plan(lost, call("book")) == (["book"], [], [])


def test_a_polled_post_that_timed_out_has_still_been_made():
    assert plan(call("nag", "failed", error={"kind": "timeout"})) == ([], [], ["nag"])


def test_a_refund_is_under_the_revision_that_rendered_the_payment():
    lineage = account(JOB, attempts=[attempt("pay", revision=8)], sends=[send(revision=7)])
    assert [undo.revision for undo in plan_rollback(lineage).undos] == [7]
