"""`rflow migrate`, `rflow apply` and `rflow restored`."""

import asyncio
import getpass
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import typer

from rflow import project_file
from rflow.local.state import StateFolder
from rflow_engine import restoring
from rflow_engine.workflows import applying
from rflow_journal import presence, schema
from rflow_journal.database import Database, SchemaOutdated
from rflow_project.environment import read_environment
from rflow_project.loading import ProjectFile
from rflow_runtime.settings import Settings
from rflow_values.errors import RflowError


@asynccontextmanager
async def connected(variables: Mapping[str, str]) -> AsyncIterator[Database]:
    # A migration may take long, and there is someone at hand to interrupt it.
    database = Database(Settings(variables).database_url, "rflow launcher", deadline=None)
    try:
        yield database
    finally:
        await database.close()


def _variables(folder: Path) -> dict[str, str]:
    """With the private database of a running `rflow start`, if no other is named."""
    variables = read_environment(folder / ".env")
    if not variables.get("DATABASE_URL") and (url := StateFolder(folder).read("database_url")):
        variables["DATABASE_URL"] = url
    elif not variables.get("DATABASE_URL") and StateFolder(folder).path.is_dir():
        raise RflowError(
            "DATABASE_URL is not set, and `rflow start` is not running here. Run it: it migrates and applies too."
        )
    return variables


async def migrate(database: Database) -> None:
    before, after = await database.transact(schema.migrate)
    typer.echo(f"The schema is {'up to date' if before == after else 'migrated'}: version {after}.")


async def apply(
    database: Database, file: ProjectFile, *, dry_run: bool = False, allow_history: bool = False
) -> None:
    if not await database.transact(schema.is_current):
        raise SchemaOutdated
    plan = await database.transact(
        applying.apply, file, actor=_actor(), dry_run=dry_run, allow_history=allow_history
    )
    for change in plan.changes:
        typer.echo(f"  {change}")
    for consequence in plan.consequences:
        typer.secho(f"  ! {consequence}", fg="yellow")
    if not plan.changes:
        typer.echo(f"Nothing to change: the file is revision {plan.revision}.")
    else:
        typer.echo("Dry run: nothing was stored." if dry_run else f"Applied revision {plan.revision}.")


async def _tell_of_secrets(database: Database, env_file: Path) -> None:
    """A revision holds only their names, so no comparison of revisions shows that a value has changed."""
    alive = await database.transact(presence.alive)
    saved_at = env_file.stat().st_mtime if env_file.is_file() else 0
    if older := sorted({beat.service for beat in alive if beat.started_at.timestamp() < saved_at}):
        typer.secho(
            f"  ! .env was saved after these started: {', '.join(older)}. "
            "Until they restart, they keep its old secrets, and an old token still works.",
            fg="yellow",
        )
    elif alive:
        typer.echo("A secret's new value takes effect only when the services restart.")


def _actor() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return f"cli:{getpass.getuser()}"
    return "cli"


def run_migrate() -> None:
    async def run() -> None:
        async with connected(_variables(Path())) as database:
            await migrate(database)

    asyncio.run(run())


def run_apply(path: Path, *, dry_run: bool, allow_history: bool) -> None:
    async def run() -> None:
        variables = _variables(path.parent)
        file = project_file.load(path, variables)
        async with connected(variables) as database:
            await apply(database, file, dry_run=dry_run, allow_history=allow_history)
            await _tell_of_secrets(database, path.parent / ".env")

    asyncio.run(run())


def run_restored() -> None:
    async def run() -> None:
        async with connected(_variables(Path())) as database:
            await migrate(database)
            signers, sets = await database.transact(restoring.note_restore, _actor())
        typer.echo(f"Frozen signers: {', '.join(signers) or 'none'}.")
        typer.echo(f"Sets that hand out no addresses: {', '.join(sets) or 'none'}.")
        typer.echo(
            "Apply today's file, start the services, and run `rflowctl signers recover NAME` for each signer."
        )

    asyncio.run(run())
