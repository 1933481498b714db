"""The pytest plugin."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from rflow.testing.local_stack import LocalStack


@pytest.fixture
def rflow_project(request: pytest.FixtureRequest) -> Path:
    """The project file for `rflow_stack`: the nearest rflow.yaml at or above the test. Override it to name another."""
    for folder in request.path.parents:
        if (folder / "rflow.yaml").is_file():
            return folder / "rflow.yaml"
    pytest.fail(
        "there is no rflow.yaml at or above this test. Define a fixture `rflow_project` that gives its path."
    )


@pytest.fixture
def rflow_variables() -> dict[str, str]:
    """Variables for `rflow_stack`, such as the URL of a server that the test has started. Override it to give some."""
    return {}


@pytest.fixture
def rflow_stack(rflow_project: Path, rflow_variables: dict[str, str]) -> Iterator["LocalStack"]:
    """The project on new local chains and a new Postgres, with every service running."""
    from rflow.testing.local_stack import local_stack

    with local_stack(Path(rflow_project), rflow_variables) as stack:
        yield stack
