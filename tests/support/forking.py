"""Services as processes forked from one that has done rflow's imports, which take seconds for each new interpreter.

Each is a real process that runs rflow's `main` with its own variables, and takes real signals. Tests of starting
up, or of memory, run the installed program instead.
"""

import importlib
import multiprocessing
import os
import sys
import threading

from rflow import cli
from rflow_journal.presence import SERVICES
from rflow_runtime import faults
from tests.support.processes import Process

_CONTEXT = multiprocessing.get_context("forkserver")


def start_fork_server():
    """Returns once the imports are done. A first fork in the middle of a test would stall its services."""
    _CONTEXT.set_forkserver_preload(
        [__name__, "rflow_runtime.serving", *(f"rflow_{name}.service" for name in SERVICES)]
    )
    probe = _CONTEXT.Process()
    probe.start()
    probe.join()


def _exit_with_the_test():
    multiprocessing.parent_process().join()
    os._exit(1)


def _run_rflow(arguments, variables, log):
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.chdir(log.parent)
    os.environ.clear()
    # The parent is the fork server, which lives as long as any child. So a thread watches the test's process.
    os.environ.update(variables, RFLOW_PARENT_PID=str(os.getppid()))
    threading.Thread(target=_exit_with_the_test, daemon=True).start()
    importlib.reload(faults)  # it reads RFLOW_FAULT when it is imported
    sys.argv = ["rflow", *arguments]
    cli.main()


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
        child = _Child(target=_run_rflow, args=(arguments, variables, self._log))
        child.start()
        return child
