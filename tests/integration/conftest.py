import pytest


@pytest.fixture
def rig(rig):
    """Polls less often. Each poll of an idle chain makes several queries, in the test's own event loop."""
    rig.base["networks"]["main"]["poll_interval"] = "150ms"
    return rig
