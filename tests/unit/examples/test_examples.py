"""No example goes untested."""

from tests.support.docs import ROOT


def test_every_example_is_a_template_and_has_a_test():
    names = {path.name for path in (ROOT / "examples").iterdir() if path.is_dir()} - {"starter"}
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/examples/test_*.py"))
    assert {name for name in names if f'launch("{name}"' not in tests} == set()
