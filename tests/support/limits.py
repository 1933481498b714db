"""Project files that pass each limit, and `rflow validate` in a process that is capped in memory and in CPU time."""

import resource
import subprocess
import sys
import time

from tests.support import processes
from tests.support.files import GOOD

BOMB = "x-0: &0 [a, a, a, a, a, a, a, a, a]\n" + "".join(
    f"x-{n}: &{n} [{', '.join([f'*{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
TEN = list(range(10))
# 4.4 MB, so that what passes a limit comes after as much reading as there can be.
ADDRESSES = "x-list:\n" + "".join(f"  - 0x{n:040x}\n" for n in range(94_000))
DEEP = "x-deep: " + "[" * 5000 + "]" * 5000


def where(expression):
    return GOOD.replace("network: base}", f'network: base, where: "${{{{ {expression} }}}}"}}')


CASES = {
    "alias bomb": (GOOD + BOMB, "5 MB"),
    "alias bomb at the end of a large file": (GOOD + ADDRESSES + BOMB, "5 MB"),
    "large file": (GOOD + "#" * 5_000_000, "5 MB"),
    "deep file": (GOOD + DEEP, "50 levels"),
    "deep at the end of a large file": (GOOD + ADDRESSES + DEEP, "50 levels"),
    "large ABI": (GOOD.replace("contracts:\n", "contracts:\n  Big: {abi: big.json}\n"), "50 MB"),
    "matrix": (
        GOOD + "    matrix: {" + ", ".join(f"k{n}: {TEN}" for n in range(30)) + "}",
        "1,000 combinations",
    ),
    "items": (GOOD + f"        for_each: {{items: {list(range(10_001))}}}", "10,000 items"),
    "far too many items": (GOOD + f"        for_each: {{items: {list(range(100_000))}}}", "10,000 items"),
    "power": (where("9**9**9"), "4,096 bits"),
    "exponent": (where("1e999999999"), "4,096 bits"),
    "text": (where("'aaaaaaaaaa'" + " | replace('a', 'aaaaaaaaaa')" * 12), "1 MB"),
}


def _cap():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))


def validate(folder, case):
    """The seconds that it takes, after checking that the case is refused by its limit's name. None is a good file."""
    content, limit = CASES[case] if case else (GOOD, None)
    (folder / "rflow.yaml").write_text(content)
    with (folder / "big.json").open("wb") as big:
        big.truncate(50_000_001)
    started = time.monotonic()
    done = subprocess.run(
        [processes.BIN / "rflow", "validate"], cwd=folder, capture_output=True, text=True, preexec_fn=_cap
    )
    seconds = time.monotonic() - started
    assert done.returncode == bool(case), done.stderr[-500:]
    assert "Traceback" not in done.stderr, done.stderr[-500:]
    assert not case or f"limit of {limit}" in done.stderr, done.stderr[-500:]
    return seconds
