"""Which payments share a batch, and what each gets of its receipt."""

from datetime import timedelta

import pytest

from rflow_chain.records import Log
from rflow_chain.safes.calls import EXEC_TRANSACTION
from rflow_chain.tokens import ERC20, token_move, topic_of
from rflow_engine.sends import batches, shares
from rflow_engine.sends.carriers.proposal import may_hold
from tests.support import records
from tests.support.chain import ALICE, BOB, HOT
from tests.support.records import NOW

TOKEN, OTHER = "0x" + "11" * 20, "0x" + "22" * 20


def payment(to=ALICE, amount=5, token=TOKEN, most=3, waited=0, signer="hot"):
    return records.send(
        sender=HOT,
        signer=signer,
        to=token,
        value=0,
        data=ERC20.function("transfer").encode_call([to, amount]),
        recipient=to,
        amount=amount,
        batch=most and {"max": most, "wait_ms": 2000, "via": OTHER},
        created_at=NOW - timedelta(seconds=waited),
    )


def transfer(to=ALICE, amount=5, owner=HOT, token=TOKEN):
    topics = (
        topic_of(token_move(payment().data)),
        *("0x" + each[2:].lower().rjust(64, "0") for each in (owner, to)),
    )
    return Log(token, topics, amount.to_bytes(32), 1, "", "", 0, 0)


def test_a_batch_is_of_one_signer_and_token_and_no_larger_than_any_payment_allows():
    queued = [
        payment(),
        payment(token=OTHER),
        payment(most=None),
        payment(signer="spare"),
        payment(),
        payment(most=2),
    ]
    queued += [payment(most=9), payment(most=9)]
    assert [[queued.index(send) for send in group] for group in batches.grouped(queued)] == [
        [0, 4],
        [1],
        [2],
        [3],
        [5, 6],
        [7],
    ]


def test_a_batch_goes_when_it_is_full_or_one_payment_has_waited():
    full, late, young = (
        [payment() for _ in range(3)],
        [payment(token=OTHER, waited=2), payment(token=OTHER)],
        payment(waited=1),
    )
    assert batches.ripe([*full, *late, young], NOW) == ([*full, *late], NOW + timedelta(seconds=1))


def test_only_plain_transfers_are_batched():
    data = payment().data
    approval = ERC20.function("approve").encode_call([ALICE, 5])
    calls = [(1, b""), (0, data), (1, data), (0, data + b"memo"), (0, approval), (1, b"memo")]
    assert [batches.is_plain_transfer(*call) for call in calls] == [True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("payments", "logs", "effects"),
    [
        ([payment(), payment()], [transfer(), transfer()], "took_effect took_effect"),
        ([payment(), payment()], [transfer()], "took_effect no_effect"),
        ([payment(amount=9), payment()], [transfer()], "no_effect took_effect"),
        (
            [payment(), payment(BOB)],
            [transfer(amount=4), transfer(BOB, 4), transfer(OTHER, 2)],
            "took_effect took_effect",
        ),
        ([payment(amount=9), payment()], [transfer(amount=4)], "unknown unknown"),
        ([payment(), payment(BOB)], [transfer(), transfer(OTHER)], "took_effect unknown"),
        ([payment(), payment(BOB)], [transfer(owner=OTHER), transfer(BOB, token=OTHER)], "unknown unknown"),
        ([payment(amount=0), payment(BOB)], [transfer(BOB)], "took_effect took_effect"),
    ],
)
def test_no_log_proves_two_payments(payments, logs, effects):
    assert [proof.effect for proof, _ in shares.batch_proofs(payments, logs)] == effects.split()


def test_shares_add_up():
    assert shares.split(11, 3) == [4, 4, 3]


def test_another_transaction_at_a_proposals_nonce_is_harmless_only_if_it_can_be_read_and_differs():
    ours = payment()
    other = EXEC_TRANSACTION.selector + bytes.fromhex(TOKEN[2:]) + bytes(32) + payment(BOB).data
    assert not may_hold(ours, other, [transfer(BOB)])
    assert may_hold(ours, other + ours.data, [])
    assert may_hold(ours, other, [transfer(amount=4)])
    assert may_hold(ours, b"\1\2\3\4", [])
