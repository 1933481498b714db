import pytest

from tests.support.limits import CASES, validate


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_by_name(tmp_path, case):
    assert validate(tmp_path, case)
