"""Users' functions: their arguments, their results and their exceptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from rflow.functions.environment import without_powers
from rflow_sdk import Context, Fail, Functions, Retry
from scripts import write_replies

functions = Functions()


class Row(BaseModel):
    n: int


@functions.step(pure=True)
def typed(amount: int, rate: Decimal, data: list[bytes], context: Context, row: Row | None = None):
    return {"sum": amount * rate, "data": data, "key": context.idempotency_key, "row": row, "half": 0.5}


class Leg(BaseModel):
    data: bytes
    after: "Leg | None" = None


@dataclass
class Route:
    legs: Sequence[Leg]
    fee: Annotated[int, Field(gt=0)]


@functions.step(pure=True)
def nested(route: Route):
    return [route.legs[0].data, route.legs[0].after.data, route.fee]


@functions.step
async def raises(kind: str):
    raise {"fail": Fail("no"), "retry": Retry(after=2), "outage": ConnectionError(), "raised": KeyError("k")}[
        kind
    ]


@functions.step(pure=True)
def odd():
    return object()


async def answer(function, only_if_pure=False, **args):
    call = {
        "idempotency_key": "k",
        "run_id": "r",
        "workflow": "w",
        "step_id": "s",
        "only_if_pure": only_if_pure,
    }
    return await functions.answer({"function": function, "args": args, **call})


async def test_arguments_are_read_as_rflow_reads_them():
    reply = await answer("typed", amount="1e3", rate="2.50", data=["0xAB"], row={"n": 2**200})
    assert reply["result"] == {
        "sum": 2500,
        "data": ["0xab"],
        "key": "k",
        "row": {"n": 2**200},
        "half": Decimal("0.5"),
    }


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"amount": "1.5"}, "args.amount: expected a whole number"),
        ({"amount": True}, "args.amount: expected a number"),
        ({"data": ["hello"]}, "args.data.0: expected bytes"),
        ({"row": {}}, "args.row.n"),
        ({"amuont": 1}, 'Did you mean "amount"'),
        ({"context": 1}, 'no parameter "context"'),
    ],
)
async def test_a_wrong_argument_is_named_and_the_function_does_not_run(edit, cause):
    reply = await answer("typed", **{"amount": 1, "rate": 1, "data": []} | edit)
    assert (reply["outcome"], cause in reply["message"]) == ("bad_args", True), reply


async def test_the_exceptions_type_says_what_follows():
    kinds = ["fail", "retry", "outage", "raised"]
    replies = [await answer("raises", kind=kind) for kind in kinds]
    assert ([reply["outcome"] for reply in replies], replies[1]["after"]) == (kinds, 2000)
    assert "cannot be written as JSON" in (await answer("odd"))["message"]
    assert (await answer("raises", only_if_pure=True, kind="fail"))["outcome"] == "not_pure"
    assert 'Did you mean "typed"' in (await answer("tpyed"))["message"]


def test_users_code_gets_no_key_no_database_and_no_token():
    document = {
        "config": {"signal_secret": "${SIGNAL}", "tokens": {"ops": {"token": "${OPS}"}}},
        "signers": {"hot": {"private_key": "${KEY}"}, "cold": {"aws_kms": {}}},
        "functions": {"secret": "${OWN}"},
        "secrets": {"api": "${API}"},
        "workflows": {"job": {"callback": {"secret": "${CALLBACK}"}}},
    }
    names = "SIGNAL OPS KEY OWN API CALLBACK DATABASE_URL RFLOW_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY PATH"
    assert list(without_powers(document, dict.fromkeys(names.split(), "x"))) == ["OWN", "API", "PATH"]


def test_the_clients_reply_types_are_those_of_the_api():
    assert write_replies.PATH.read_text() == write_replies.text(), "run `make docs`"


async def test_bytes_and_numbers_are_read_alike_at_any_depth():
    route = {"legs": [{"data": "0x1234", "after": {"data": "0xff"}}], "fee": "0x10"}
    assert (await answer("nested", route=route))["result"] == ["0x1234", "0xff", 16]
    assert (
        "args.route: fee: expected a number"
        in (await answer("nested", route=route | {"fee": True}))["message"]
    )
