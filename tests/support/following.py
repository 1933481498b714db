"""A page's commands, run in a shell as a reader would."""

import asyncio
import os
import re
import signal
import subprocess
from contextlib import suppress

from rflow.local.ports import free_ports_from
from tests.support import processes
from tests.support.docs import PAGES, blocks, section

_PORTS = ("8400", "8401", "8402", "8403", "8545", "8000")


async def follow(text, folder, programs=processes.BIN, **variables):
    """What the commands print. They run as written, except on free ports."""
    first = free_ports_from(len(_PORTS))
    script = "".join(blocks(text, "sh")).replace("rflow chain", "rflow chain --port 8545")
    script = script.replace("rflow start", "rflow start --port 8400").replace(
        "source .env", "sed -i 's/:85[4]5/:8545/' .env; source .env"
    )
    script = script.replace(
        "until rflowctl status", 'until test -f .rflow/url -o -n "$RFLOW_URL" && rflowctl status'
    )
    script = re.sub(rf"\b({'|'.join(_PORTS)})\b", lambda port: str(first + _PORTS.index(port[0])), script)
    variables = processes.environment({"PATH": f"{programs}:{os.environ['PATH']}", **variables})
    printed = folder.parent / f"{folder.name}.out"
    with (
        printed.open("w") as out,
        subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=folder,
            env=variables,
            stdout=out,
            stderr=out,
            start_new_session=True,
        ) as shell,
    ):
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(shell.wait, 120)
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
    assert shell.returncode == 0, printed.read_text()
    return printed.read_text()


async def follow_tutorial(folder, programs=processes.BIN):
    output = await follow(PAGES["docs/tutorial.md"], folder, programs)
    assert "Would move 0.02 native coin" in output and " confirmed " in output
    assert '"result":"0x1"' in output


async def follow_guide(name, folder, programs, **variables):
    """Each line that the guide says will be printed must be."""
    example = section(PAGES[name], "Try it")
    promised = "".join(blocks(example, "text")).splitlines()
    output = await follow(example, folder, programs, **variables)
    assert promised and [line for line in promised if line not in output] == [], output
