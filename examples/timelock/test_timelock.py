from pathlib import Path

from rflow.testing import play

PROJECT = Path(__file__).with_name("rflow.yaml")
ZERO = "0x" + "00" * 32
SALT = "0x" + "5a" * 32
SCHEDULED = {
    "id": "0x" + "1d" * 32,
    "index": 0,
    "target": "0x" + "22" * 20,
    "value": 0,
    "data": "0x8456cb59",
    "predecessor": ZERO,
    "delay": 172_800,
}


def test_an_operation_is_executed_with_its_salt_unless_it_was_cancelled():
    mocks = {"salt": {"args": {"salt": SALT}}, "due": {"result": 2_000_000_000}}
    ready = play(PROJECT, "execute", SCHEDULED, mocks | {"ready": {"result": True}})
    assert [send.args["salt"] for send in ready.sends] == [SALT]
    assert play(PROJECT, "execute", SCHEDULED, mocks | {"ready": {"result": False}}).sends == []
