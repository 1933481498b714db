"""The tutorial's commands, run in a shell."""

import asyncio
import json
import os
import signal
import subprocess
from contextlib import suppress

from rflow.local.ports import free_port
from tests.support import processes
from tests.support.docs import PAGES, blocks


async def test_the_tutorial_ends_in_one_payout(tmp_path):
    """As written, except that it uses free ports, and so does not take the RPC's URL from `.env`."""
    port, script = free_port(), "".join(blocks(PAGES["docs/tutorial.md"], "sh"))
    script = (
        script.replace("8545", str(port))
        .replace("rflow chain", f"rflow chain --port {port}")
        .replace("rflow start", "rflow start --port 0")
    )
    script = script.replace("until rflowctl status", "until test -f .rflow/url && rflowctl status")
    variables = processes.environment(
        {"PATH": f"{processes.BIN}:{os.environ['PATH']}", "RPC_URL": f"http://127.0.0.1:{port}"}
    )
    script = script.replace("source .env", "source <(grep HOT_ADDRESS .env)")
    with subprocess.Popen(
        ["bash", "-e", "-c", script],
        cwd=tmp_path,
        env=variables,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            output, _ = await asyncio.to_thread(shell.communicate, timeout=180)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
    assert "Would move 0.02 native coin" in output and " confirmed " in output
    assert (shell.returncode, json.loads(output.splitlines()[-1])["result"]) == (0, "0x1")
