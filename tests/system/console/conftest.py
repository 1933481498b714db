import pytest

from tests.support.browser import Console, chromium


@pytest.fixture
async def console(rig):
    """Fails a test whose pages threw, broke their policy, or asked anything of another host."""
    async with chromium() as browser:
        console = Console(browser, rig)
        yield console
    assert console.trouble == []
