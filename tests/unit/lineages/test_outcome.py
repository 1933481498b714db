"""What a backend is told: whether a lineage has paid, and whether it still could."""

import pytest

from rflow_engine.results import outcome
from rflow_journal.lineage_notes import Closure
from tests.support import records
from tests.support.records import NOW, attempt, rollback, send

SEND = "send_transaction: {network: main, signer: hot, to: x}"
ONE = records.workflow(f"[{{id: pay, {SEND}, compensate: {{{SEND}}}}}]")
TWO = records.workflow(f"[{{id: pay, {SEND}}}, {{id: tip, {SEND}}}]")
UNDO_PAYS = records.workflow(f"[{{id: pay, http_call: {{url: x, body: 1}}, compensate: {{{SEND}}}}}]")
CLOSED = Closure(records.RUN_ID, "ann", "by hand", NOW)
PAID = {"attempts": [attempt("pay")], "sends": [send()]}


@pytest.mark.parametrize(
    ("workflow", "status", "past", "paid", "final", "keeps"),
    [
        (ONE, "completed", PAID, "yes", True, True),
        (UNDO_PAYS, "completed", {"attempts": [attempt("pay")]}, "no", True, True),
        (ONE, "dead_letter", {}, "no", False, False),
        (ONE, "cancelled", {}, "no", False, False),
        (ONE, "failed", {"closure": CLOSED}, "no", True, False),
        (ONE, "skipped", {}, "no", True, False),
        (ONE, "superseded", {}, "no", False, False),
        (ONE, "orphaned", {"sends": [send(status="pending")]}, "unknown", False, True),
        (
            ONE,
            "failed",
            {"sends": [send(status="reverted", final=False)], "closure": CLOSED},
            "unknown",
            False,
            True,
        ),
        (ONE, "dead_letter", {"sends": [send(status="reverted", final=True)]}, "no", False, False),
        (ONE, "dead_letter", {"sends": [send(effect="unknown")]}, "unknown", False, True),
        # A replay would pay if the `if` held by then.
        (ONE, "completed", {"attempts": [attempt("pay", "skipped")]}, "no", False, False),
        # With nothing to undo, it can still be replayed.
        (ONE, "rolled_back", {"rollbacks": [rollback("failure")]}, "no", False, False),
        (ONE, "rolled_back", {**PAID, "rollbacks": [rollback("operator")]}, "yes", True, True),
        (TWO, "dead_letter", PAID, "partly", False, True),
        (
            TWO,
            "completed",
            {**PAID, "attempts": [attempt("pay"), attempt("tip", "continued")]},
            "partly",
            True,
            True,
        ),
        (
            TWO,
            "completed",
            {**PAID, "attempts": [attempt("pay"), attempt("tip", "skipped")]},
            "yes",
            True,
            True,
        ),
        (records.workflow("[{id: note, set: {}}]"), "completed", {}, "no", True, True),
        (records.workflow("[{id: note, set: {}}]"), "dead_letter", {}, "no", False, False),
    ],
)
def test_paid_and_final(workflow, status, past, paid, final, keeps):
    account = records.account(workflow, status, run_values={"settled_at": NOW}, **past)
    assert (outcome.paid(account), outcome.is_final(account), outcome.keeps_its_count(account)) == (
        paid,
        final,
        keeps,
    )
