import asyncio

from eth_account import Account
from hypothesis import given
from hypothesis import strategies as st

from rflow_chain.fees import Bid
from rflow_chain.records import Call
from rflow_chain.signers.base import Unsigned
from rflow_chain.signers.local import LocalSigner

KEY = "0x" + "a1" * 32
TO = "0x5FbDB2315678afecb367f032d93F642f64180aa3"
words = st.integers(0, 2**256 - 1)
small = st.integers(0, 2**62)


@given(st.integers(1, 2**62), small, words, st.binary(max_size=100), small, words, st.none() | words)
def test_transactions_are_signed_byte_for_byte_as_eth_account_signs_them(
    chain_id, nonce, value, data, gas, max_fee, tip
):
    signer = LocalSigner(KEY)
    ours = asyncio.run(
        signer.sign(Unsigned(chain_id, nonce, Call(signer.address, TO, value, data), gas, Bid(max_fee, tip)))
    )
    price = {"gasPrice": max_fee} if tip is None else {"maxFeePerGas": max_fee, "maxPriorityFeePerGas": tip}
    fields = {"chainId": chain_id, "nonce": nonce, "to": TO, "value": value, "data": data, "gas": gas}
    theirs = Account.sign_transaction(fields | price, KEY)
    assert (ours.raw, ours.tx_hash) == (theirs.raw_transaction, theirs.hash.to_0x_hex())
