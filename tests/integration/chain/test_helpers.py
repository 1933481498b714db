"""The helpers that make bytes for contracts, against OpenZeppelin's library and Solidity itself."""

import json
import subprocess
from random import Random

import pytest

from rflow.local import npm
from rflow_project.expressions.templates import render
from rflow_values.errors import BadValue
from tests.support.chain import ALICE

SCRIPT = """
const {StandardMerkleTree} = require(process.argv[1]);
console.log(JSON.stringify(JSON.parse(process.argv[2]).map(leaves => {
    const tree = StandardMerkleTree.of(leaves, ["address", "uint256"]);
    return [tree.root, leaves.map((_, index) => tree.getProof(index))];
})));
"""
TYPES = "['address', 'uint256']"


def value_of(source, **scope):
    return render(f"${{{{ {source} }}}}", scope)


def test_roots_and_proofs_are_those_of_openzeppelins_standard_tree():
    dice = Random(1)
    trees = [
        [[f"0x{dice.getrandbits(160):040x}", str(dice.getrandbits(200))] for _ in range(size)]
        for size in range(1, 14)
    ]
    library = npm.installed("@openzeppelin/merkle-tree", "1.0.8") / "@openzeppelin/merkle-tree"
    theirs = json.loads(subprocess.check_output(["node", "-e", SCRIPT, library, json.dumps(trees)]))
    for leaves, (root, proofs) in zip(trees, theirs, strict=True):
        assert value_of(f"[leaves | merkle_root({TYPES}), merkle_root({TYPES}, leaves)]", leaves=leaves) == [
            root,
            root,
        ]
        for index, proof in enumerate(proofs):
            both = f"[merkle_proof(leaves, {TYPES}, {index}), merkle_proof(leaves, {TYPES}, leaves[{index}])]"
            assert value_of(both, leaves=leaves) == [proof, proof]
    with pytest.raises(BadValue, match="not in the tree"):
        value_of(f"merkle_proof(leaves, {TYPES}, ['{ALICE}', 1])", leaves=trees[3])


def test_encode_packed_gives_what_solidity_does(chain):
    values = [ALICE, -2, "héllo", [1, 2], True, "0xabcd"]
    packed = chain.deploy("Packer").functions.pack(*values).call()
    types = "['address', 'int16', 'string', 'uint8[]', 'bool', 'bytes2']"
    assert value_of(f"encode_packed({types}, values)", values=values) == "0x" + packed.hex()
