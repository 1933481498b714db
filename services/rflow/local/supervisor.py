"""Runs the services as child processes, and restarts any that dies."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

import httpx
import typer

from rflow_values.errors import RflowError

_READY_DEADLINE = 120
_LONGEST_RESTART_WAIT = 30


@dataclass(frozen=True)
class Child:
    name: str
    host: str
    port: int
    variables: Mapping[str, str] = field(repr=False)
    options: Sequence[str] = ()

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


@asynccontextmanager
async def supervised(children: Sequence[Child], log: IO[bytes] | None) -> AsyncIterator[None]:
    """Enters once every one is ready."""
    exits: set[str] = set()
    keepers = [asyncio.create_task(_keep(child, log, exits)) for child in children]
    try:
        async with httpx.AsyncClient(trust_env=False) as http:
            for child in children:
                await _until_ready(http, child, exits)
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.wait(keepers)


async def _keep(child: Child, log: IO[bytes] | None, exits: set[str]) -> None:
    # -P keeps a folder of the user's from standing in for one of rflow's packages.
    command = [
        sys.executable,
        "-P",
        "-m",
        "rflow",
        child.name,
        *child.options,
        "--host",
        child.host,
        "--port",
        str(child.port),
        "--env-file",
        os.devnull,
    ]
    environment = {**child.variables, "RFLOW_PARENT_PID": str(os.getpid())}
    wait = 1
    while True:
        started = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *command, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            code = await process.wait()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
            raise
        wait = (
            1 if time.monotonic() - started > _LONGEST_RESTART_WAIT else min(wait * 2, _LONGEST_RESTART_WAIT)
        )
        exits.add(child.name)
        typer.secho(
            f"The {child.name} exited with code {code}; restarting it in {wait}s.", err=True, fg="yellow"
        )
        await asyncio.sleep(wait)


async def _until_ready(http: httpx.AsyncClient, child: Child, exits: set[str]) -> None:
    deadline = time.monotonic() + _READY_DEADLINE
    while time.monotonic() < deadline:
        if child.name == "functions" and child.name in exits:  # waiting will not mend users' code
            raise RflowError("the functions did not start. See their log.")
        with suppress(httpx.HTTPError):
            if (await http.get(f"{child.url}/ready")).is_success:
                return
        await asyncio.sleep(0.1)
    raise RflowError(f"the {child.name} was not ready after {_READY_DEADLINE}s. See its log.")
