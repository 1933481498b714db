"""What rflowctl answers with no server."""

import subprocess
import sys

from tests.support import processes


async def test_the_shell_completes_commands(tmp_path):
    typed = {"_RFLOWCTL_COMPLETE": "complete_bash", "COMP_WORDS": "rflowctl runs re", "COMP_CWORD": "2"}
    done = await processes.run("rflowctl", cwd=tmp_path, variables=typed)
    assert sorted(done.stdout.split()) == ["replay", "result", "retry"]


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", processes.BIN / "rflowctl", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert imported & {"rflowctl", "web3", "sqlalchemy", "pydantic", "httpx"} == {"rflowctl"}
