from rflow_engine.lineages.rollback_plan import origins, plan_rollback
from tests.support.records import ORIGIN, attempt, history, send, workflow

JOB = workflow("""
    - {id: book, http_call: {url: "http://a", body: {}}, compensate: {http_call: {url: "http://b"}}}
    - {id: look, http_call: {url: "http://a"}}
    - {id: tell, http_call: {url: "http://a", body: {}}}
    - {id: pay, send_transaction: <PAY>, compensate: {send_transaction: <PAY>}}
    - {id: fee, send_transaction: <PAY>}
    - {id: tip, send_transaction: <PAY>, compensate: none}
""")


def plan(*attempts, sends=()):
    lineage = history(attempts=attempts, sends=sends)
    assert origins(lineage) <= {ORIGIN}
    found = plan_rollback(lineage, {ORIGIN: JOB})
    return [undo.done.step_key for undo in found.undos], found.uncompensated, list(found.irreversible)


def call(step_key, outcome="completed", **values):
    return attempt(step_key, outcome, "http_call", **values)


def test_steps_are_undone_last_first_and_what_cannot_be_is_named():
    steps = [call("book"), call("look"), call("tell"), attempt("pay"), attempt("fee"), attempt("tip")]
    assert plan(*steps, sends=[send("pay"), send("fee"), send("tip")]) == (["pay", "book"], ["tell"], ["fee"])


def test_a_payment_that_a_reorg_has_undone_is_not_refunded():
    assert plan(attempt("pay"), sends=[send("pay", "reverted", final=True)]) == ([], [], [])


def test_only_the_paid_items_of_a_for_each_are_refunded():
    steps = [attempt("pay/items", action="for_each"), attempt("pay/item/1"), attempt("pay/item/2", "failed")]
    assert plan(*steps, sends=[send("pay/item/1")]) == (["pay/item/1"], [], [])


def test_a_call_whose_outcome_is_unknown_bars_the_rollback_until_it_has_completed():
    lost = call("book", "failed", error={"outcome_unknown": True})
    assert plan(lost) == ([], [], ["book"])
    assert plan(lost, call("book")) == (["book"], [], [])
