from web3 import Web3

from rflow_chain.abi.interface import Interface
from tests.support.chain import ALICE, artifact

ROUTE = "function route(string calldata label, (address to, uint[] amounts)[] legs) external"


def test_a_signature_encodes_as_web3_does_from_the_compiled_abi():
    expected = (
        Web3()
        .eth.contract(abi=artifact("Emitter")["abi"])
        .encode_abi("route", ["é", [(ALICE, [1, 2**256 - 1])]])
    )
    function = Interface([ROUTE]).function("route")
    for legs in ([[ALICE.lower(), ["1", 2**256 - 1]]], [{"amounts": [1, 2**256 - 1], "to": ALICE}]):
        assert "0x" + function.encode_call(["é", legs]).hex() == expected
