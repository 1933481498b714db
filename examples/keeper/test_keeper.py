from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")


def test_it_harvests_only_from_one_coin_up():
    runs = [play(PROJECT, "harvest", mocks={"rewards": {"result": each}}) for each in (10**18 - 1, 10**18)]
    assert [len(run.sends) for run in runs] == [0, 1]
