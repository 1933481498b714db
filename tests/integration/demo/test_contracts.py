"""The demo's compiled contracts, against solc."""

import json

from scripts.solidity import DEMO, compile_contracts


def test_the_demos_bytecode_is_that_of_its_source():
    assert json.loads((DEMO / "contracts.json").read_bytes()) == compile_contracts(DEMO / "Demo.sol")
