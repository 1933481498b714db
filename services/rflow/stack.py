"""`rflow start`: the whole deployment on one machine."""

import asyncio
import secrets
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import typer
from yarl import URL

from rflow import deploying, preflight, project_file
from rflow.functions.environment import without_powers
from rflow.local.ports import service_ports
from rflow.local.postgres import Postgres
from rflow.local.state import StateFolder
from rflow.local.supervisor import Child, supervised
from rflow_journal import cursors
from rflow_journal.database import Database
from rflow_project.environment import read_environment, secret_fields
from rflow_project.loading import ProjectFile
from rflow_project.variables import VARIABLE
from rflow_runtime.listening import bind
from rflow_runtime.secrets import resolve

_PLACEMENT_WAIT = 10


@dataclass(frozen=True)
class Stack:
    url: str
    token: str = field(repr=False)


@asynccontextmanager
async def running_stack(
    path: Path,
    variables: dict[str, str],
    host: str,
    port: int,
    log: IO[bytes] | None = None,
    *,
    allow_history: bool = False,
) -> AsyncIterator[Stack]:
    file = project_file.load(path, variables)
    state = StateFolder(path.parent)
    outages = await preflight.check(file, variables)
    async with AsyncExitStack() as exits:
        exits.enter_context(state.claimed())
        ports = service_ports(host, port)
        if not variables.get("DATABASE_URL"):
            postgres = Postgres(state.path / "postgres", state.keep("database_password", _new_secret))
            exits.callback(postgres.stop)
            postgres.start()
            variables["DATABASE_URL"] = exits.enter_context(state.publishing("database_url", postgres.url()))
        if not variables.get("RFLOW_TOKEN"):
            variables["RFLOW_TOKEN"] = state.keep("token", _new_secret)
        database = await exits.enter_async_context(deploying.connected(variables))
        await deploying.migrate(database)
        await deploying.apply(database, file, allow_history=allow_history)
        services = {
            name: Child(name, host, own, _environment_of(name, file, variables))
            for name, own in ports.items()
        }
        url = state.write("url", services["admin"].url)
        await exits.enter_async_context(
            supervised([*_local_functions(path, file, variables), *services.values()], log)
        )
        if not outages:  # the services have logged them
            await _cursors_placed(database)
        await database.close()
        yield Stack(url, variables["RFLOW_TOKEN"])


def _new_secret() -> str:
    return secrets.token_hex(24)


def _environment_of(service: str, file: ProjectFile, variables: dict[str, str]) -> dict[str, str]:
    """Only executors hold keys."""
    fields = secret_fields(file.document).items()
    keys = {name for location, text in fields if location[0] == "signers" for name in VARIABLE.findall(text)}
    return {name: value for name, value in variables.items() if service == "executor" or name not in keys}


def _local_functions(path: Path, file: ProjectFile, variables: dict[str, str]) -> list[Child]:
    """The process for the project's functions, unless their URL says that they run elsewhere."""
    if (host := file.project.functions) is None:
        return []
    url = URL(resolve(host.url, "functions.url", variables, public_if_literal=True))
    if url.scheme != "http" or url.host not in ("127.0.0.1", "localhost", "::1") or url.port is None:
        return []
    bind(url.host, url.port).close()
    own = without_powers(file.document, variables)
    return [Child("functions", url.host, url.port, own, ["--config", str(path.absolute())])]


async def _cursors_placed(database: Database) -> None:
    """So that "running" means that every event from now on is seen."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_PLACEMENT_WAIT):
            while any(
                cursor.active and cursor.block is None for cursor in await database.transact(cursors.list_all)
            ):
                await asyncio.sleep(0.1)


def run_until_signalled(main: Callable[[], Awaitable[None]]) -> bool:
    """SIGTERM or Ctrl-C cancels it, once, so that its clean-up is not cut short. True if it ran to its end."""

    async def run() -> bool:
        task = asyncio.ensure_future(main())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task
        return not task.cancelled()

    return asyncio.run(run())


def run_start(path: Path, host: str, port: int, *, allow_history: bool) -> None:
    async def main() -> None:
        async with running_stack(
            path, read_environment(path.parent / ".env"), host, port, allow_history=allow_history
        ) as stack:
            typer.secho(
                f"rflow and its console are running at {stack.url}. Try `rflowctl status`; Ctrl-C stops it.",
                fg="green",
            )
            await asyncio.Future()

    run_until_signalled(main)
