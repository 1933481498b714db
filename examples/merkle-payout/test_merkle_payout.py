from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")
SHARES = [
    {"account": "0x" + "11" * 20, "amount": 5 * 10**18},
    {"account": "0x" + "22" * 20, "amount": 25 * 10**17},
]


def test_the_root_is_published_and_then_each_share_is_claimed_with_its_proof():
    run = play(PROJECT, "distribute", {"shares": SHARES})
    # The root that OpenZeppelin's library gives for these two leaves.
    assert run.output["root"] == "0xd4dee0beab2d53f2cc83e567171bd2820e49898130a22622b10ead383e90bd77"
    assert [(send.function, len(send.args.get("proof", ()))) for send in run.sends] == [
        ("setRoot", 0),
        ("claim", 1),
        ("claim", 1),
    ]
