from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_a_large_balance_needs_approval():
    mocks = {"balance": {"result": 60_000 * 10**6}}
    run = play(PROJECT, "sweep", mocks=mocks, matrix={"network": "far", "token": "USDC"})
    assert [(send.network, send.needs_approval) for send in run.sends] == [("far", True)]
