"""Holds each test to its tier, which is its folder under tests/. A test that starts more than its tier allows fails."""

import os
import sys
from pathlib import Path

import pytest

TIERS = {
    "unit": "no server and no process",
    "journal": "only Postgres and loopback servers",
    "integration": "only Postgres, anvil, solc and loopback servers",
    "system": "anything",
}
_RANKS = {tier: rank for rank, tier in enumerate(TIERS)} | {"compat": len(TIERS)}
# The lowest tier that may run each program. Any other program, such as rflow, needs the system tier.
_PROGRAMS = {
    # `test` checks that the postgres user can reach the data folder.
    **dict.fromkeys(
        ("postgres", "initdb", "pg_ctl", "pg_dump", "pg_restore", "pg_basebackup", "test"), "journal"
    ),
    **dict.fromkeys(("anvil", "node", "npm"), "integration"),
}
_TESTS = Path(__file__).parents[1]

_current = None  # the tier of the test that is being set up or run


def require(tier, action):
    """Fails the current test if it is in a lower tier. The failure is no Exception, so rflow cannot swallow it."""
    if _current and _RANKS[_current] < _RANKS[tier]:
        pytest.fail(
            f"a test in tests/{_current} may start {TIERS[_current]}, but this one {action}. "
            f"Move it to tests/{tier}."
        )


def _audit(event, arguments):
    if event in ("subprocess.Popen", "os.posix_spawn", "os.system"):
        program = os.path.basename(os.fsdecode(arguments[0]))
        require(_PROGRAMS.get(program, "system"), f"runs {program}")
    elif event == "socket.bind":
        require("journal", "listens on a port")


def _tier_of(item):
    return item.path.relative_to(_TESTS).parts[0]


def pytest_configure():
    sys.addaudithook(_audit)


def pytest_collection_modifyitems(config, items):
    """Parallel workers take the highest tier first, so that no long test is left to run alone at the end."""
    is_worker = hasattr(config, "workerinput")
    items.sort(key=lambda item: _RANKS.get(_tier_of(item), 0), reverse=is_worker)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    global _current
    if _tier_of(item) not in _RANKS:
        pytest.fail(f"this test is in no tier. Move it under tests/{{{','.join(TIERS)}}}.", pytrace=False)
    _current = _tier_of(item)
    # The audit would miss a server that an earlier test started.
    if "postgres" in item.fixturenames:
        require("journal", "uses Postgres")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown():
    """The last test's teardown stops the worker's servers, whatever its tier."""
    global _current
    _current = None
