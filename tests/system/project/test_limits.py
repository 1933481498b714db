"""Each limit of the project file, in a process that is capped in memory and in CPU time."""

import resource
import subprocess
import sys

import pytest

from tests.support import processes
from tests.support.files import GOOD

BOMB = "x-0: &0 [a, a, a, a, a, a, a, a, a]\n" + "".join(
    f"x-{n}: &{n} [{', '.join([f'*{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
TEN = list(range(10))


def where(expression):
    return GOOD.replace("network: base}", f'network: base, where: "${{{{ {expression} }}}}"}}')


CASES = {
    "alias bomb": (GOOD + BOMB, "5 MB"),
    "large file": (GOOD + "#" * 5_000_000, "5 MB"),
    "deep file": (GOOD + "x-deep: " + "[" * 5000 + "]" * 5000, "50 levels"),
    "matrix": (
        GOOD + "    matrix: {" + ", ".join(f"k{n}: {TEN}" for n in range(30)) + "}",
        "1,000 combinations",
    ),
    "items": (GOOD + f"        for_each: {{items: {list(range(10_001))}}}", "10,000 items"),
    "power": (where("9**9**9"), "4,096 bits"),
    "exponent": (where("1e999999999"), "4,096 bits"),
    "text": (where("'aaaaaaaaaa'" + " | replace('a', 'aaaaaaaaaa')" * 12), "1 MB"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_by_name(tmp_path, case):
    content, limit = CASES[case]
    (tmp_path / "rflow.yaml").write_text(content)
    done = subprocess.run(
        [processes.BIN / "rflow", "validate"], cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap
    )
    assert (done.returncode, f"limit of {limit}" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    ), done.stderr[-500:]
