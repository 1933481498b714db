"""The `rflowctl` command."""

from typing import Annotated

import typer

from rflowctl.commands import (
    addresses,
    approvals,
    archive,
    audit,
    channels,
    circuit,
    cursors,
    delays,
    doctor,
    ledger,
    networks,
    questions,
    rehearsals,
    runs,
    sends,
    sessions,
    sign_ins,
    signers,
    state,
    status,
    values,
    waits,
    workflow,
)


def add_commands(app: typer.Typer, excerpt: rehearsals.Excerpter | None = None) -> None:
    app.command()(status.status)
    app.command()(doctor.doctor)
    for command in (questions.search, questions.problems, questions.budgets, questions.directory):
        app.command()(command)
    app.add_typer(questions.app, name="lineages")
    rehearsals.add_commands(app, excerpt)
    for group in (
        state,
        runs,
        workflow,
        approvals,
        waits,
        delays,
        cursors,
        circuit,
        values,
        addresses,
        sends,
        signers,
        networks,
        channels,
        sessions,
        ledger,
        audit,
        archive,
        sign_ins,
    ):
        app.add_typer(group.app, name=group.__name__.rpartition(".")[2].replace("_", "-"))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rflow {version('rflow')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        callback=_options,
        help=help,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # they print local variables, which may be secrets
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def main() -> None:
    app = new_app("Inspect and repair a running rflow. Reads RFLOW_URL and RFLOW_TOKEN.")
    add_commands(app)
    app()
