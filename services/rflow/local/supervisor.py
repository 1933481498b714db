"""Runs the services as child processes, and restarts any that dies."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import IO

import httpx
import typer

from rflow_values.errors import RflowError

_READY_DEADLINE = 120
_LONGEST_RESTART_WAIT = 30


@asynccontextmanager
async def supervised(
    environments: Mapping[str, Mapping[str, str]],
    host: str,
    origin: str,
    ports: Mapping[str, int],
    log: IO[bytes] | None,
) -> AsyncIterator[None]:
    """Enters once every service is ready."""
    keepers = [
        asyncio.create_task(_keep(name, host, port, environments[name], log)) for name, port in ports.items()
    ]
    try:
        async with httpx.AsyncClient(trust_env=False) as http:
            for name, port in ports.items():
                await _until_ready(http, name, f"{origin}:{port}/ready")
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.wait(keepers)


async def _keep(name: str, host: str, port: int, variables: Mapping[str, str], log: IO[bytes] | None) -> None:
    # -P keeps a folder of the user's from standing in for one of rflow's packages.
    command = [
        sys.executable,
        "-P",
        "-m",
        "rflow",
        name,
        "--host",
        host,
        "--port",
        str(port),
        "--env-file",
        os.devnull,
    ]
    environment = {**variables, "RFLOW_PARENT_PID": str(os.getpid())}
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
        typer.secho(f"The {name} exited with code {code}; restarting it in {wait}s.", err=True, fg="yellow")
        await asyncio.sleep(wait)


async def _until_ready(http: httpx.AsyncClient, name: str, url: str) -> None:
    deadline = time.monotonic() + _READY_DEADLINE
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if (await http.get(url)).is_success:
                return
        await asyncio.sleep(0.1)
    raise RflowError(f"the {name} was not ready after {_READY_DEADLINE}s. See its log.")
