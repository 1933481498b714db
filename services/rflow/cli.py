"""The `rflow` command."""

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from rflow_values.errors import RflowError
from rflowctl.cli import add_commands, new_app
from rflowctl.commands import networks

app = new_app("A durable workflow engine for EVM chains. Every rflowctl command works here too.")

ProjectPath = Annotated[Path, typer.Option("--config", "-c", metavar="FILE", help="The project file.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
AllowHistory = Annotated[
    bool,
    typer.Option("--allow-history", help="Let a workflow that sends read events that another has handled."),
]
EnvFiles = Annotated[
    list[Path] | None,
    typer.Option(help="Variables to use besides the environment's. It may be repeated.", show_default=".env"),
]

_PROJECT_FILE = Path("rflow.yaml")
_SERVICES = {
    "admin": (8400, "Serve the API."),
    "indexer": (8401, "Turn chain events and schedules into runs."),
    "executor": (8402, "Run steps and send transactions."),
    "monitor": (8403, "Watch the other services and raise alerts."),
}


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    template: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Or another of the examples, such as withdrawals, payroll or sweep."
        ),
    ] = "starter",
) -> None:
    """Write a starter project."""
    from rflow import starter

    starter.write(folder, template)


@app.command()
def validate(config: ProjectPath = _PROJECT_FILE) -> None:
    """Check the project file, and show each schedule's next times. Needs no database, network or secret."""
    from rflow.project_file import load, print_next_times

    project = load(config).project
    typer.echo(f"{config} is valid: {len(project.workflows)} workflow(s)")
    print_next_times(project)


@app.command()
def schema() -> None:
    """Print the JSON Schema of the project file, for editors."""
    from rflow import starter

    typer.echo(starter.schema_text(), nl=False)


@app.command()
def migrate() -> None:
    """Bring the database's schema up to date."""
    from rflow import deploying

    deploying.run_migrate()


@app.command()
def apply(
    config: ProjectPath = _PROJECT_FILE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print what would change.")] = False,
    allow_history: AllowHistory = False,
) -> None:
    """Store the project file as a new revision, which running services follow."""
    from rflow import deploying

    deploying.run_apply(config, dry_run=dry_run, allow_history=allow_history)


@app.command()
def restored() -> None:
    """After a restore from a backup, and before any service starts: freeze every signer, and stop `derive`."""
    from rflow import deploying

    deploying.run_restored()


@app.command()
def start(
    config: ProjectPath = _PROJECT_FILE,
    host: Host = "127.0.0.1",
    port: Annotated[
        int, typer.Option(help="Admin's port. The others take the next three; 0 picks free ones.")
    ] = 8400,
    allow_history: AllowHistory = False,
) -> None:
    """Migrate, apply, and run all four services and the project's functions."""
    from rflow import stack

    stack.run_start(config, host, port, allow_history=allow_history)


@app.command()
def demo(
    once: Annotated[
        bool, typer.Option("--once", help="Play the story, check the balances and exit.")
    ] = False,
) -> None:
    """Run rflow on a local chain, with contracts and traffic."""
    from rflow.demo import play

    play.run_demo(once=once)


@app.command()
def chain(
    port: Annotated[int, typer.Option(help="The port to listen on.")] = 8545,
    fund: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="Give it 100 ETH and a million DEMO. May be repeated."),
    ] = None,
) -> None:
    """Run a local chain with the demo's contracts, to try a project on."""
    from rflow.demo import play

    play.run_chain(port, fund or [])


@networks.app.command()
def check(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="One network. By default all.")] = None,
    config: ProjectPath = _PROJECT_FILE,
) -> None:
    """Probe each endpoint, without sending anything. Exits 1 if one is of no use."""
    from rflow import network_check

    if not network_check.run_check(config, name):
        raise typer.Exit(1)


@app.command()
def functions(
    config: ProjectPath = _PROJECT_FILE,
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.")] = 8404,
    env_file: EnvFiles = None,
) -> None:
    """Run the project's Python functions for executors. Needs no key and no database."""
    from rflow.functions import server

    server.run_functions(config, host, port, env_file or [config.parent / ".env"])


def _service_command(name: str, default_port: int) -> Callable[..., None]:
    def command(
        host: Host = "127.0.0.1",
        port: Annotated[int, typer.Option(help="The port to listen on.")] = default_port,
        env_file: EnvFiles = None,
    ) -> None:
        from rflow_project.environment import read_environment
        from rflow_runtime.serving import serve
        from rflow_runtime.settings import Settings

        service = getattr(import_module(f"rflow_{name}.service"), name.capitalize())
        serve(service, Settings(read_environment(*env_file or [Path(".env")]), host, port))

    return command


def _excerpt(path: Path, workflow: str) -> str:
    from rflow.project_file import load
    from rflow_engine.rehearsals.rehearsing import excerpt
    from rflow_values import exact_json

    return exact_json.dumps(excerpt(load(path).document, workflow))


for _name, (_port, _help) in _SERVICES.items():
    app.command(_name, help=_help)(_service_command(_name, _port))
add_commands(app, _excerpt)


def main() -> None:
    # Imports and batches of runs make many objects and few cycles, so frequent collection only costs time.
    gc.set_threshold(100_000, 10, 10)
    try:
        app(prog_name="rflow")
    except RflowError as error:
        from rflow_runtime.secrets import redact_text

        typer.secho(redact_text(str(error)), err=True, fg="red")
        sys.exit(1)
    finally:
        gc.freeze()  # or the interpreter spends a fifth of a short command on collecting as it exits
