import pytest


@pytest.fixture
def database_url(own_database_url):
    """The model replaces the database's clock, and runs on an event loop of its own."""
    return own_database_url
