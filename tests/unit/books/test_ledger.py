"""What a call moves, a ledger's dates and cells, and the steps whose calls may vary."""

from datetime import UTC, datetime

import pytest
from eth_abi import encode

from rflow_admin.routes.ledger_params import period_of
from rflow_admin.views.ledger import as_text
from rflow_chain.records import Call, Log
from rflow_chain.safes.calls import SafeCall
from rflow_chain.tokens import ERC20, TRANSFER, symbol_in
from rflow_engine.ledger.movements import of_call
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue
from tests.support.chain import ALICE, BOB, HOT
from tests.support.projects import manual

TOKEN = "0x" + "22" * 20
PAY = ERC20.function("transfer").encode_call([ALICE, 10])


def logged(owner, to, amount, token=TOKEN, is_nft=False):
    words = ["0x" + each[2:].lower().rjust(64, "0") for each in (owner, to, *[hex(amount)] * is_nft)]
    return Log(token, (TRANSFER, *words), b"" if is_nft else amount.to_bytes(32), 1, "0x", "0x", 0, 0)


def moved(call, *logs, coin_token=None):
    return [
        (move.kind, move.amount, move.counterparty)
        for move in of_call({HOT}, call, logs, coin_token, is_inner=False)
    ]


def test_a_token_that_takes_a_fee_or_a_contract_that_pays_back_is_booked_as_logged():
    assert moved(Call(HOT, TOKEN, 0, PAY), logged(HOT, ALICE, 9), logged(HOT, BOB, 1)) == [
        ("transfer", 9, ALICE),
        ("transfer", 1, BOB),
    ]
    swap = moved(Call(HOT, BOB, 5, b"swap"), logged(BOB, HOT, 7), logged(BOB, ALICE, 3), logged(HOT, BOB, 0))
    assert swap == [("receipt", 7, BOB), ("transfer", 5, BOB)]


def test_an_nft_has_no_amount_and_coin_that_is_also_logged_counts_once():
    selling = ERC20.function("transferFrom").encode_call([HOT, ALICE, 77])
    assert moved(Call(HOT, TOKEN, 0, selling), logged(HOT, ALICE, 77, is_nft=True)) == []
    assert moved(Call(HOT, ALICE, 5, b""), logged(HOT, ALICE, 5), coin_token=TOKEN) == [
        ("transfer", 5, ALICE)
    ]


@pytest.mark.parametrize(
    ("reply", "symbol"),
    [
        (encode(["string"], ["USD₮0"]), "USD₮0"),
        (b"MKR".ljust(32, b"\0"), "MKR"),
        (encode(["string"], ["USDC\u202e"]), None),
        (encode(["string"], ["x" * 41]), None),
        (b"\xff" * 32, None),
        (b"", None),
    ],
)
def test_a_symbol_is_taken_only_if_it_is_short_printable_text(reply, symbol):
    assert symbol_in(reply) == symbol


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "|calc", "\t=1", " =1", "\r1", "\uff1d1"])
def test_a_formula_stays_text(cell):
    assert as_text(cell) == f"'{cell}" and as_text(f"a{cell}") == f"a{cell}"


def test_a_days_edges_are_its_zones_and_the_last_day_is_included():
    assert period_of("2026-03-29", " 2026-03-29", "Europe/Berlin") == (
        datetime(2026, 3, 28, 23, tzinfo=UTC),
        datetime(2026, 3, 29, 22, tzinfo=UTC),
    )
    assert period_of("2026-12", "2026-12", "utc") == period_of(
        "2026-12-01", "2027-01-01T01:00:00+01:00", "UTC"
    )


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("03/04/2026", None),
        ("2026-02-30", None),
        ("2026-01-01T09:00", None),
        ("2026-02", "2026-01"),
        (None, "9999-12-31"),
    ],
)
def test_a_date_that_is_unclear_is_refused(first, last):
    with pytest.raises(BadValue):
        period_of(first, last, "UTC")


def test_a_safes_batch_gives_back_the_calls_that_it_was_made_of():
    calls = [Call(HOT, ALICE, 5, b""), Call(HOT, BOB, 0, PAY)]
    batch = SafeCall.of_all(BOB, calls)
    assert SafeCall.in_module_call(batch.from_module()).parts(HOT) == calls
    assert SafeCall(BOB, 0, PAY, is_delegated=True).parts(HOT) == []


def test_a_step_varies_with_the_time_and_with_whatever_it_reads_from_outside():
    def pay(name, amount, more=""):
        return f"{{id: {name}, {more}send_transaction: {{network: main, signer: hot, to: '{ALICE}', value: '${{{{ {amount} }}}}'}}}}"

    steps = [
        "{id: quote, http_call: {url: 'http://127.0.0.1'}}",
        "{id: half, set: {a: '${{ steps.quote.body // 2 }}'}}",
        "{id: fixed, set: {a: '${{ trigger.input.a }}'}}",
        pay("plain", "steps.fixed.a"),
        pay("branch", "1", "if: '${{ steps.quote.body }}', "),
        pay("priced", "steps.half.a"),
        pay("timed", "now()"),
        pay("after", "steps.plain.fee"),
    ]
    workflow = Workflow.model_validate(manual(f"[{', '.join(steps)}]")["workflows"]["job"])
    assert workflow.varying_steps == {"half", "branch", "priced", "timed"}
