import pytest
from eth_utils import keccak

from rflow_chain.records import Log
from rflow_chain.tokens import Evidence
from rflow_engine.sends.proof import proof_of
from rflow_engine.sends.trials import looks_like_a_call
from tests.support.chain import ALICE, BOB, HOT
from tests.support.records import send

CALLED = "0x" + "11" * 20
OTHER = "0x" + "22" * 20
TRANSFER = "Transfer(address,address,uint256)"
FROM_MODULE = "execTransactionFromModule(address,uint256,bytes,uint8)"


def word(value):
    return (int(value, 16) if isinstance(value, str) else value).to_bytes(32)


def calling(signature, *arguments, **values):
    data = keccak(text=signature)[:4] + b"".join(map(word, arguments))
    return send(sender=HOT, to=CALLED, value=0, data=data, **values)


def log(signature, *indexed, data=(), address=CALLED):
    topics = tuple("0x" + topic.hex() for topic in (keccak(text=signature), *map(word, indexed)))
    return Log(address, topics, b"".join(map(word, data)), 7, "0xb1", "0xaa", 0, 0)


PAY = calling("transfer(address,uint256)", ALICE, 60)
DECLINES = Evidence(false_before=True, false_after=True)


@pytest.mark.parametrize(
    ("logs", "effect"),
    [
        ([log(TRANSFER, HOT, ALICE, data=[60])], "took_effect"),
        ([log(TRANSFER, HOT, BOB, data=[1]), log(TRANSFER, HOT, ALICE, data=[59])], "took_effect"),
        ([log(TRANSFER, data=[HOT, ALICE, 60])], "took_effect"),
        ([log(TRANSFER, HOT, BOB, data=[60])], "unknown"),
        ([log(TRANSFER, HOT, ALICE, data=[0])], "unknown"),
        ([log(TRANSFER, HOT, ALICE, data=[60], address=OTHER)], "no_effect"),
        ([log(TRANSFER, BOB, ALICE, data=[60])], "no_effect"),
        ([log("Approval(address,address,uint256)", HOT, ALICE, data=[60])], "no_effect"),
        ([log("Failure(uint256)", data=[1])], "no_effect"),
    ],
)
def test_only_the_tokens_own_log_of_our_move_proves_a_transfer(logs, effect):
    assert proof_of(PAY, logs, DECLINES).effect == effect


@pytest.mark.parametrize(
    ("evidence", "effect"),
    [
        (Evidence(), "unknown"),
        (Evidence(False, True, owner_change=-90, recipient_change=0, is_only_send=True), "unknown"),
        (Evidence(false_after=False), "unknown"),
        (Evidence(false_before=True, false_after=True, owner_change=0, recipient_change=60), "unknown"),
        (Evidence(false_before=False, false_after=True, logged_in_block=True, owner_change=-60), "no_effect"),
        (Evidence(false_before=False, false_after=False, logs_when_tried=True, owner_change=0), "no_effect"),
        (Evidence(false_before=False, false_after=False, logs_when_tried=True, owner_change=-60), "unknown"),
        (Evidence(false_before=False, false_after=False, recipient_change=60), "took_effect"),
        (Evidence(false_before=False, false_after=False), "took_effect"),
        (Evidence(false_before=False, false_after=False, recipient_change=0), "unknown"),
        (Evidence(false_before=False, false_after=True, owner_change=-60, is_only_send=True), "took_effect"),
        (Evidence(false_before=False, false_after=True, owner_change=-60), "unknown"),
        (Evidence(false_before=True, false_after=True, owner_change=-60), "unknown"),
    ],
)
def test_a_silent_transfer_is_called_void_or_paid_only_on_clear_evidence(evidence, effect):
    assert proof_of(PAY, [], evidence).effect == effect


@pytest.mark.parametrize(
    ("made", "logs", "effect"),
    [
        (calling(FROM_MODULE), [log("ExecutionFromModuleFailure(address)", HOT)], "no_effect"),
        (
            calling(FROM_MODULE),
            [log("ExecutionFailure(bytes32,uint256)"), log("ExecutionFromModuleSuccess(address)", HOT)],
            "took_effect",
        ),
        (calling("run()"), [log("ExecutionFromModuleFailure(address)", CALLED, address=OTHER)], "unknown"),
        (calling("run()"), [log("ExecutionFromModuleFailure(address)", BOB, address=OTHER)], "took_effect"),
    ],
)
def test_a_safes_failure_counts_only_for_our_call(made, logs, effect):
    assert proof_of(made, logs).effect == effect


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (bytes.fromhex("d0e30db0"), True),
        (keccak(text="harvest()")[:4], True),
        (PAY.data, True),
        (b"rent", False),
        ("Miete für März\n".encode().ljust(36), False),
        (bytes(32), False),
        (b"", False),
    ],
)
def test_a_memo_is_not_taken_for_a_call(data, expected):
    assert looks_like_a_call(data) is expected


def test_an_operators_approval_of_an_nft_is_proven_by_its_owners_log():
    approval = log("Approval(address,address,uint256)", BOB, ALICE, 2)
    assert proof_of(calling("approve(address,uint256)", ALICE, 2), [approval]).effect == "took_effect"
