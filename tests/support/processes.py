"""rflow's real commands, as child processes."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import until

BIN = Path(sys.executable).parent
_OURS = ("RFLOW_", "DATABASE_URL")


def environment(variables):
    return {name: value for name, value in os.environ.items() if not name.startswith(_OURS)} | variables


async def run(*command, cwd, variables=None, timeout=240):
    arguments = [str(BIN / command[0]), *map(str, command[1:])]
    options = {"cwd": cwd, "env": environment(variables or {}), "capture_output": True, "text": True}
    return await asyncio.to_thread(subprocess.run, arguments, timeout=timeout, **options)


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield
    finally:
        process.kill()
        process.wait()


class Process:
    def __init__(self, arguments, variables, log, program=None):
        self._log, self.is_rigged = log, bool(variables.get("RFLOW_FAULT"))
        self.popen = self._start(arguments, environment(variables), program)

    def _start(self, arguments, variables, program):
        command = [*(program or [BIN / "rflow"]), *arguments]
        with self._log.open("wb") as output:
            return subprocess.Popen(
                command, env=variables, cwd=self._log.parent, stdout=output, stderr=output
            )

    @property
    def output(self):
        return self._log.read_text()

    def events(self):
        return [json.loads(line) for line in self.output.splitlines(keepends=True) if line.endswith("}\n")]

    async def url(self):
        (port,) = await until(
            lambda: [event["port"] for event in self.events() if event["event"] == "listening"]
        )
        return f"http://127.0.0.1:{port}"

    async def exit_code(self):
        await until(lambda: self.popen.poll() is not None)
        return self.popen.returncode

    async def until_frozen(self):
        """Reads /proc, since only a parent can wait for a process, and a forked one is not our child."""
        status = Path(f"/proc/{self.popen.pid}/status")
        await until(lambda: "State:\tT" in status.read_text())

    def signal(self, name):
        self.popen.send_signal(signal.Signals[f"SIG{name}"])

    def kill(self):
        self.popen.kill()
        self.popen.wait()
