"""Services and commands as processes forked from one that has done rflow's imports, which take seconds for each new interpreter.

Each is a real process that runs rflow's `main` with its own variables, and takes real signals. Tests of starting
up, or of memory, run the installed program instead.
"""

import asyncio
import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from rflow_journal.presence import SERVICES
from rflow_runtime import faults
from tests.support.processes import Process, environment

_CONTEXT = multiprocessing.get_context("forkserver")


def start_fork_server():
    """Returns once the imports are done. A first fork in the middle of a test would stall its services."""
    _CONTEXT.set_forkserver_preload(
        [
            __name__,
            "httpx",
            "rflow.cli",
            "rflow.deploying",
            "rflow_runtime.serving",
            *(f"rflow_{name}.service" for name in SERVICES),
        ]
    )
    probe = _CONTEXT.Process()
    probe.start()
    probe.join()


def _exit_with_the_test():
    multiprocessing.parent_process().join()
    os._exit(1)


def _run(command, variables, folder, outputs):
    for number, path in enumerate(outputs, 1):
        with path.open("ab") as output:
            os.dup2(output.fileno(), number)
    os.chdir(folder)
    os.environ.clear()
    # The parent is the fork server, which lives as long as any child. So a thread watches the test's process.
    os.environ.update(variables, RFLOW_PARENT_PID=str(os.getppid()))
    threading.Thread(target=_exit_with_the_test, daemon=True).start()
    importlib.reload(faults)  # it reads RFLOW_FAULT when it is imported
    sys.argv = list(map(str, command))
    importlib.import_module(f"{command[0]}.cli").main()


class _Child(_CONTEXT.Process):
    """Answers to the names that `subprocess.Popen` has."""

    returncode = _CONTEXT.Process.exitcode
    wait = _CONTEXT.Process.join

    def poll(self):
        return self.exitcode

    def send_signal(self, number):
        if self.is_alive():
            os.kill(self.pid, number)


class ForkedProcess(Process):
    def _start(self, arguments, variables, program):
        if program:
            return super()._start(arguments, variables, program)
        self._log.touch()
        child = _Child(
            target=_run, args=(["rflow", *arguments], variables, self._log.parent, [self._log] * 2)
        )
        child.start()
        return child


async def run(*command, cwd, variables):
    """As `processes.run`, for `rflow` or `rflowctl`."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        child = _Child(target=_run, args=(command, environment(variables), cwd, outputs))
        child.start()
        try:
            await asyncio.to_thread(child.wait, 240)
            assert child.returncode is not None, f"{command} did not end"
        finally:
            child.send_signal(signal.SIGKILL)
        return subprocess.CompletedProcess(command, child.returncode, *(path.read_text() for path in outputs))
