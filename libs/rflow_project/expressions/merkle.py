"""OpenZeppelin's standard Merkle tree, which its MerkleProof library verifies."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.abi.params import encode_values
from rflow_chain.hexes import to_hex
from rflow_project.expressions import budget
from rflow_project.expressions.encoding import params_of
from rflow_project.expressions.values import to_plain
from rflow_values import exact_json
from rflow_values.errors import BadValue, shown
from rflow_values.numbers import to_integer

_STEPS_A_LEAF = 20


@dataclass(frozen=True)
class _Tree:
    nodes: list[bytes]  # the root first, and the children of node n at 2n + 1 and 2n + 2
    leaves: list[bytes]  # in the order that they were given
    places: dict[bytes, int]


def merkle_root(leaves: Any, types: Any) -> str:
    return to_hex(_tree_of(leaves, types)[0].nodes[0])


def merkle_proof(leaves: Any, types: Any, leaf: Any) -> list[str]:
    """The proof of a leaf, which is given as its values or as its index in the list."""
    tree, signature = _tree_of(leaves, types)
    if isinstance(leaf, list | tuple | dict):
        digest = _leaf_hash(signature, to_plain(leaf))
    elif 0 <= (index := to_integer(leaf)) < len(tree.leaves):
        digest = tree.leaves[index]
    else:
        raise BadValue(f"the tree has {len(tree.leaves)} leaves, and none at index {index}")
    if (place := tree.places.get(digest)) is None:
        raise BadValue("that leaf is not in the tree")
    proof = []
    while place:
        proof.append(to_hex(tree.nodes[place + 1 if place % 2 else place - 1]))
        place = (place - 1) // 2
    return proof


def _tree_of(leaves: Any, types: Any) -> tuple[_Tree, str]:
    """The leaves come first, as in OpenZeppelin's library, or second, as in `abi_encode`."""
    leaves = to_plain(leaves)
    types = to_plain(types)
    if _are_types(leaves) and not _are_types(types):
        leaves, types = types, leaves
    if not _are_types(types):
        raise BadValue(f"expected ABI types such as ['address', 'uint256'], but got {shown(types)}")
    if not isinstance(leaves, list) or not leaves:
        raise BadValue("a Merkle tree needs a list of at least one leaf")
    budget.spend(_STEPS_A_LEAF * len(leaves))
    signature = types if isinstance(types, str) else ",".join(types)
    return _build(signature, exact_json.dumps(leaves)), signature


def _are_types(value: Any) -> bool:
    names = value if isinstance(value, list) and value else [value]
    return all(isinstance(name, str) and not name[:1].isdigit() for name in names)


def _leaf_hash(signature: str, values: Any) -> bytes:
    params = params_of(signature)
    if isinstance(values, dict) and not all(param.name for param in params):  # a map's order proves nothing
        raise BadValue(
            "it is a map, so name its fields in the types, as in ['address account', 'uint256 amount']"
        )
    return keccak(keccak(encode_values(params, values)))


@lru_cache(maxsize=4)  # a for_each asks for the same tree once for each item
def _build(signature: str, leaves_as_json: str) -> _Tree:
    leaves = []
    for index, values in enumerate(exact_json.loads(leaves_as_json)):
        try:
            leaves.append(_leaf_hash(signature, values))
        except BadValue as error:
            raise BadValue(f"leaf {index}: {error}") from None
    first = len(leaves) - 1
    nodes = [b""] * first + sorted(leaves, reverse=True)
    for place in reversed(range(first)):
        nodes[place] = keccak(b"".join(sorted(nodes[2 * place + 1 : 2 * place + 3])))
    return _Tree(nodes, leaves, {nodes[place]: place for place in range(first, len(nodes))})
