import pytest

from tests.support import forking


@pytest.fixture(scope="session")
def _fork_server():
    forking.start_fork_server()


@pytest.fixture
def forks(_fork_server, rig):
    """Has `rig.spawn` and `rig.command` fork, for a test whose point is what happens after the imports."""
    rig.process_type = forking.ForkedProcess
    rig.run_command = forking.run
