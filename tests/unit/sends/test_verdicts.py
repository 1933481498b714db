from datetime import timedelta
from functools import partial

import pytest

from rflow_chain.errors import NodeError
from rflow_chain.records import Log, Receipt
from rflow_executor.sending.verdicts import (
    Mined,
    cancel_reason,
    cancel_reason_after_reorg,
    decision_on,
)
from rflow_journal.statuses import CancelReason
from rflow_project.models.project import Project
from tests.support import records
from tests.support.chain import ALICE, HOT
from tests.support.records import NOW

send = partial(records.send, sender=HOT, to=ALICE, value=0)
PROJECT = Project(name="test")
A_LOG = Log("0x" + "11" * 20, (), b"", 7, "0xb1", "0xaa", 0, 0)


def mined(*, succeeded=True, logs=(A_LOG,), is_payload=True, is_ours=True):
    return Mined(Receipt("0xaa", 7, "0xb1", succeeded, 21_000, 42, logs), is_payload, is_ours)


def test_a_successful_payload_is_confirmed_with_its_receipt_as_output():
    decision = decision_on(send(), mined(), PROJECT)
    assert (decision.status, decision.error, decision.block_hash) == ("confirmed", None, "0xb1")
    assert decision.output == {
        "tx_hash": "0xaa",
        "block_number": 7,
        "gas_used": 21_000,
        "fee": 42,
        "events": [],
    }


@pytest.mark.parametrize(
    ("found", "why", "status", "message"),
    [
        (mined(succeeded=False), "shut", "reverted", "0xaa was mined and reverted: shut"),
        (mined(succeeded=False), None, "reverted", "0xaa was mined and reverted"),
        (mined(is_payload=False), None, "replaced", "it expired, and the no-op 0xaa was mined at its nonce"),
        (mined(is_payload=False, is_ours=False), None, "replaced", "0xaa was mined at its nonce"),
    ],
)
def test_anything_else_at_the_nonce_fails_the_send_and_says_what(found, why, status, message):
    decision = decision_on(send(cancel=CancelReason.EXPIRED), found, PROJECT, why)
    assert (decision.status, decision.output) == (status, None)
    assert (decision.error["kind"], decision.error["message"]) == (status, message)


def test_the_same_call_from_a_stranger_counts_as_the_payment():
    assert decision_on(send(), mined(is_ours=False), PROJECT).status == "confirmed"


def test_running_out_of_gas_is_reported_in_those_words():
    spent = Mined(
        Receipt("0xaa", 7, "0xb1", False, 54_000, 42, ()), is_payload=True, is_ours=True, gas_limit=54_497
    )
    error = decision_on(send(), spent, PROJECT).error
    assert error["message"] == "0xaa was mined and reverted: it ran out of gas at a limit of 54497"
    assert error["out_of_gas_at"] == 54_497
    assert "out_of_gas_at" not in decision_on(send(), spent, PROJECT, "shut").error


def test_a_send_is_raced_for_the_first_reason_that_holds():
    invalid = NodeError(
        "main", "eth_sendRawTransaction", {"code": -32000, "message": "exceeds block gas limit"}
    )
    cheap = NodeError(
        "main", "eth_sendRawTransaction", {"code": -32000, "message": "transaction underpriced"}
    )
    timed = send(status="pending", nonce_taken_at=NOW, expires_after=timedelta(minutes=1))
    late = NOW + timedelta(minutes=1)
    assert cancel_reason(timed, NOW, cheap, log_is_gone=False) is None
    assert cancel_reason(timed, NOW, invalid, log_is_gone=False) == CancelReason.INVALID
    assert cancel_reason(timed, late, invalid, log_is_gone=False) == CancelReason.EXPIRED
    assert cancel_reason(timed, late, invalid, log_is_gone=True) == CancelReason.REORG
    assert (
        cancel_reason(send(cancel=CancelReason.OPERATOR), late, None, log_is_gone=True)
        == CancelReason.OPERATOR
    )


@pytest.mark.parametrize("reason", CancelReason)
def test_a_payment_that_was_relied_on_stays_cancelled_only_for_an_operator_or_a_lost_log(reason):
    lasts = reason in (CancelReason.OPERATOR, CancelReason.REORG)
    assert cancel_reason_after_reorg(send(status="confirmed", cancel=reason)) == (reason if lasts else None)
    assert cancel_reason_after_reorg(send(status="replaced", cancel=reason)) == reason
