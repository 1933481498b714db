"""What a Python backend pays for the client, for `rflowctl`, for `play` and for a step in its own code."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.lab import Figures, Lab
from benchmarks.workloads import THREE_CALLS
from rflow.local.ports import free_port
from rflow.testing import play
from tests.support.backends import FUNCTIONS
from tests.support.processes import BIN, environment
from tests.support.projects import manual

_WITHDRAWALS = Path(__file__).parents[1] / "examples/withdrawals/rflow.yaml"
_JOBS = """
from rflow_sdk import Functions

functions = Functions()

@functions.step()
def plain(n: int) -> int:
    return n + 1

@functions.step()
async def awaited(n: int) -> int:
    return n + 1
"""
_TIMED_IMPORT = (
    "import time; began = time.perf_counter(); from rflow_sdk import Client, Functions; "
    "print(time.perf_counter() - began)"
)


async def playing(_: Lab) -> Figures:
    """The withdrawals example, with its six steps. Each play reads the file again."""
    order = {"customer": "c-1", "to": "0x" + "22" * 20, "amount": 10**9}
    times = []
    for _ in range(20):
        started = time.perf_counter()
        played = play(
            _WITHDRAWALS,
            "withdraw",
            order,
            {"verdict": {"body": {"ok": True}}},
            variables={"RISK_URL": "https://risk.example.com"},
        )
        times.append(1000 * (time.perf_counter() - started))
        assert played.status == "completed"
    imported = subprocess.run([sys.executable, "-c", _TIMED_IMPORT], check=True, stdout=subprocess.PIPE)
    return {
        "the first play, ms": times[0],
        "a later play, ms": statistics.median(times[1:]),
        "importing the client, ms": 1000 * float(imported.stdout),
    }


async def command_line(_: Lab) -> Figures:
    times = []
    for _ in range(11):
        started = time.perf_counter()
        subprocess.run([BIN / "rflowctl", "--help"], check=True, stdout=subprocess.DEVNULL)
        times.append(1000 * (time.perf_counter() - started))
    return {"rflowctl --help, ms": statistics.median(times)}


def _three_of(function: str) -> dict:
    action = {"function": function, "args": {"n": "${{ trigger.input.n }}"}}
    return manual([{"id": name, "python": action} for name in "abc"], function)


async def python_steps(lab: Lab) -> Figures:
    """Runs of three steps, on one executor and one functions process."""
    async with lab.deployment() as rig:
        port = free_port()
        rig.variables |= {
            "FUNCTIONS_URL": f"http://127.0.0.1:{port}",
            "FUNCTIONS_SECRET": "a-secret-for-a-benchmark",
        }
        (rig.folder / "jobs.py").write_text(_JOBS)
        await rig.apply(THREE_CALLS, _three_of("plain"), _three_of("awaited"), FUNCTIONS)
        command = [sys.executable, "-m", "rflow", "functions", "--port", str(port)]
        with subprocess.Popen(
            command, cwd=rig.folder, env=environment(rig.variables), stdout=subprocess.DEVNULL
        ) as functions:
            try:
                await rig.launch("executor")
                rates = {}
                for name in ("job", "plain", "awaited"):
                    await rig.runs_per_second(name, 500)
                    rates[name] = await rig.runs_per_second(name, 3000)
            finally:
                functions.kill()
    return {
        "http_call, runs/s": rates["job"],
        "a def, % of that": 100 * rates["plain"] / rates["job"],
        "an async def, % of that": 100 * rates["awaited"] / rates["job"],
    }
