import pytest

from rflow_journal import schema
from tests.compat.journal.restoring import restored
from tests.compat.pins import all_pins


@pytest.fixture(params=all_pins(), ids=lambda pin: pin.name)
def pin(request):
    """Each pinned release in turn."""
    return request.param


@pytest.fixture
async def unmigrated(pin, tmp_path, empty_database_url, sink):
    """A rig on the journal and the chain as the release left them, with mining off and no service running."""
    async with restored(pin, tmp_path, empty_database_url, sink) as rig:
        yield rig


@pytest.fixture
async def upgraded(unmigrated):
    """The same, once today's code has migrated the journal."""
    await unmigrated.database.transact(schema.migrate)
    return unmigrated
