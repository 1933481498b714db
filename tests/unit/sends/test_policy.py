"""What a signer's policy allows."""

import pytest

from rflow_chain.records import Call
from rflow_chain.tokens import ERC20
from rflow_engine.sends.policy import Directory, denial
from rflow_project.models.policy import Policy
from rflow_project.models.project import Project
from tests.support.chain import ALICE, BOB, HOT

TOKEN = "0x" + "11" * 20
PROJECT = Project.model_validate(
    {"name": "", "contracts": {"Token": {"abi": ["function transfer(address, uint256)"]}}}
)


def moving(function, to):
    return Call(HOT, TOKEN, 0, ERC20.function(function).encode_call([to, 5]))


@pytest.mark.parametrize(
    ("policy", "allowed", "denied"),
    [
        ({"allow_to": "Token"}, moving("transfer", BOB), Call(HOT, BOB, 0, b"")),
        ({"allow_to": BOB.lower()}, Call(HOT, BOB, 1, b""), moving("transfer", BOB)),
        ({"allow_functions": "Token.transfer"}, moving("transfer", BOB), moving("approve", BOB)),
        (
            {"allow_functions": "Token.transfer"},
            moving("transfer", BOB),
            Call(HOT, BOB, 0, moving("transfer", BOB).data),
        ),
        ({"allow_functions": "Token.transfer"}, moving("transfer", BOB), Call(HOT, BOB, 1, b"")),
        ({"allow_recipients": ALICE}, moving("approve", ALICE), moving("approve", BOB)),
        ({"allow_recipients": ALICE}, Call(HOT, ALICE, 1, b""), Call(HOT, BOB, 1, b"")),
        ({"allow_recipients": ["Token", ALICE]}, moving("transfer", TOKEN), moving("transfer", BOB)),
        (
            {"allow_functions": [], "allow_recipients": ALICE},
            Call(HOT, ALICE, 1, b""),
            moving("transfer", ALICE),
        ),
        ({"allow_functions": [], "allow_to": ALICE}, Call(HOT, ALICE, 1, b""), Call(HOT, ALICE, 1, b"1234")),
        ({"max_value": 5}, Call(HOT, BOB, 5, b""), Call(HOT, BOB, 6, b"")),
        ({}, moving("transfer", BOB), Call(HOT, TOKEN, 0, moving("transfer", BOB).data[:-1])),
        (
            {"allow_to": "Token", "allow_recipients": None},
            Call(HOT, TOKEN, 0, b"1234"),
            moving("transfer", BOB),
        ),
    ],
)
def test_a_rule_allows_one_call_and_denies_its_neighbour(policy, allowed, denied):
    rules, directory = Policy.model_validate(policy), Directory(PROJECT, {"Token": {TOKEN}})
    assert (denial(rules, directory, allowed), bool(denial(rules, directory, denied))) == (None, True)
