"""Moves of coin in traces, and the addresses of a key tree."""

import pytest

from rflow_chain.activity.records import Block, Transaction
from rflow_chain.activity.traces import from_call_tracer, from_flat_traces
from rflow_chain.errors import NodeError
from rflow_chain.signers.key_tree import HARDENED, KeyTree, PublicTree
from tests.support.deposits import PHRASE, wallet

USER, WALLET, CUSTOMER, SYSTEM = ("0x" + digit * 40 for digit in "1234")
TX = Transaction("0x" + "aa" * 32, 0, 5, "0x" + "bb" * 32, USER, WALLET, 9, "0x")
BLOCK = Block(5, TX.block_hash, [TX])


def frame(kind, sender, to, value, *calls, **more):
    return {"type": kind, "from": sender, "to": to, "value": hex(value), "calls": list(calls), **more}


def flattened(nested, place=()):
    action = {key: nested[key] for key in ("from", "to", "value")} | {"callType": nested["type"].lower()}
    own = {"type": "call", "action": action, "traceAddress": list(place), "error": nested.get("error")}
    yield own | {"transactionHash": TX.hash, "blockHash": BLOCK.hash}
    for number, inner in enumerate(nested["calls"]):
        yield from flattened(inner, (*place, number))


def heard(traced):
    return [
        (identity.split(":", 2)[2], int.from_bytes(log.data))
        for identity, log in TX.coin_moves(1, traced[TX.hash])
    ]


INNER = (
    frame("DELEGATECALL", WALLET, CUSTOMER, 9, frame("CALL", WALLET, CUSTOMER, 1)),
    frame("CALL", WALLET, SYSTEM, 0, frame("CALL", SYSTEM, CUSTOMER, 2), error="execution reverted"),
    frame("CALLCODE", WALLET, CUSTOMER, 3),
    frame("CALL", WALLET, CUSTOMER, 1),
)


@pytest.mark.parametrize(
    "root",
    [
        frame("CALL", USER, WALLET, 9, *INNER),
        frame("Call", SYSTEM, SYSTEM, 0, frame("CALL", USER, WALLET, 9, *INNER)),
    ],
    ids=["the transaction is the top frame", "a system call wraps it"],
)
def test_only_frames_that_moved_coin_count_and_both_apis_give_the_same_keys(root):
    expected = [(f"{WALLET}:coin:0", 9), (f"{CUSTOMER}:coin:0", 1), (f"{CUSTOMER}:coin:1", 1)]
    assert heard(from_call_tracer(BLOCK, [{"txHash": TX.hash, "result": root}])) == expected
    assert heard(from_call_tracer(BLOCK, [{"result": root}])) == expected
    reward = {"type": "reward", "blockHash": BLOCK.hash, "action": {"author": CUSTOMER, "value": "0x5"}}
    assert heard(from_flat_traces(BLOCK, [*flattened(root), reward])) == expected
    assert heard({TX.hash: []}) == expected[:1]


@pytest.mark.parametrize(
    ("code", "message", "is_for_good"),
    [
        (-32601, "the method debug_traceBlockByHash does not exist/is not available", True),
        (-32600, "debug_traceBlockByHash is not available on the Free tier - upgrade to Pay As You Go", True),
        (None, "HTTP 403", True),
        (-32000, "execution timeout", False),
        (-32000, "required historical state unavailable (reexec=128)", False),
        (-32000, "block 0x5 not found", False),
        (-32603, "something new", False),
    ],
)
def test_only_an_endpoint_that_says_it_has_no_traces_is_taken_to_have_none(code, message, is_for_good):
    assert (
        NodeError("main", "debug_traceBlockByHash", {"code": code, "message": message}).is_not_offered
        is is_for_good
    )


def test_the_public_half_gives_the_addresses_that_a_wallet_has_keys_for():
    tree = KeyTree(f"  {PHRASE.upper()}\n", "m/44'/60'/0'/0")
    public = PublicTree.parse(tree.public.text)
    for index in (0, 1, 255, 256, 10**6, HARDENED - 1):
        assert public.address(index) == tree.signer(index).address.lower() == wallet(index).address.lower()
