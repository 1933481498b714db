import pytest


@pytest.fixture
def rig(chainless_rig):
    return chainless_rig
