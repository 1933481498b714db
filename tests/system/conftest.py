import pytest

from tests.support import forking


@pytest.fixture(scope="session")
def _fork_server():
    forking.start_fork_server()


@pytest.fixture
def forks(_fork_server, rig):
    """Has `rig.spawn` fork its services, for a test whose point is what happens after they have started."""
    rig.process_type = forking.ForkedProcess
