"""No example goes untested, and the tests that `rflow init` writes pass."""

import runpy

import pytest

from rflow import starter
from tests.support.docs import ROOT

NAMES = sorted(path.name for path in (ROOT / "examples").iterdir() if (path / "rflow.yaml").exists())


def test_every_example_is_a_template_and_has_a_test_on_a_chain():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/examples/test_*.py"))
    assert {
        name for name in NAMES if f'launch("{name}"' not in tests and f'write(tmp_path, "{name}"' not in tests
    } == {"starter"}


@pytest.mark.parametrize("name", NAMES)
def test_the_tests_that_init_writes_pass_with_no_secret(tmp_path, name):
    starter.write(tmp_path, name)
    (tmp_path / ".env").unlink()  # as in CI
    (path,) = tmp_path.glob("test_*.py")
    tests = [member for key, member in runpy.run_path(str(path)).items() if key.startswith("test_")]
    assert tests
    for test in tests:
        test()
