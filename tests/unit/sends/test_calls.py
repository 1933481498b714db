"""What calls move, as an approver is told."""

from rflow_chain.abi.interface import Interface
from rflow_engine.sends.calls import batch_of, describe_call, totals_of
from tests.support.chain import ALICE, BOB, HOT

(TRANSFER_FROM,) = Interface(["function transferFrom(address from, address to, uint256 tokenId)"]).functions


def giving(token_id):
    data = TRANSFER_FROM.encode_call([HOT, ALICE, token_id])
    return {
        "network": "main",
        "signer": "hot",
        "to": BOB,
        "value": 0,
        "contract": "Tickets",
        "function": TRANSFER_FROM.signature,
        "args": TRANSFER_FROM.decode_call(data),
        "data": "0x" + data.hex(),
    }


def test_nfts_are_counted_and_an_approvals_digest_keeps_the_sum_of_their_ids():
    calls = [giving(0), giving(4000), giving(521)]
    assert [total["amount"] for total in totals_of(calls)] == [3]
    assert "in all 3 units of Tickets on main" in describe_call(batch_of(calls))
    assert [total["amount"] for total in batch_of(calls)["totals"]] == [4521]
