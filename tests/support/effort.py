"""`make test` takes a small sample of each slow test. `make chaos` and `make soak` take a large one."""

import os

import pytest

IS_LONG = os.environ.get("RFLOW_TEST_EFFORT") == "long"


def only_in_soak(test):
    """For a test that `make test` has no time for."""
    return pytest.mark.soak(pytest.mark.skipif(not IS_LONG, reason="it is slow: `make soak`")(test))
