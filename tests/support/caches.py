"""Work that a service does once in its life, and that tests would repeat for every service that they start.

Only what follows from rflow's source is shared. Each test has its own engines, connections, app and services.
"""

from functools import partial

import pytest
from sqlalchemy import Dialect
from sqlalchemy.ext.asyncio import create_async_engine

from rflow_admin.service import Admin


class _CompiledStatements(dict):
    """SQLAlchemy files each statement under its engine's dialect object. rflow's dialects are all alike."""

    @staticmethod
    def _for_any_dialect(key):
        return tuple(part for part in key if not isinstance(part, Dialect))

    def get(self, key):
        return super().get(self._for_any_dialect(key))

    def __setitem__(self, key, compiled):
        super().__setitem__(self._for_any_dialect(key), compiled)


@pytest.fixture(scope="session")
def shared_statements():
    create = partial(create_async_engine, execution_options={"compiled_cache": _CompiledStatements()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rflow_journal.database.create_async_engine", create)
        yield


@pytest.fixture(scope="session")
def shared_routes():
    """FastAPI builds a route's validators on first use. A route finds its admin through the request's app."""
    build_app, routes = Admin.build_app, []

    def build_with_shared_routes(admin):
        app = build_app(admin)
        if not routes:
            routes.extend(app.router.routes)
        app.router.routes[:] = routes
        return app

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Admin, "build_app", build_with_shared_routes)
        yield
