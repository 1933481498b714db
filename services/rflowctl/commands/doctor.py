"""`doctor`."""

from typing import Annotated, Any

import typer

from rflowctl import client, output
from rflowctl.output import Json, Workflow
from rflowctl.text import cell


def doctor(
    deep: Annotated[bool, typer.Option("--deep", help="Look for stuck work too.")] = False,
    workflow: Workflow = None,
    as_json: Json = False,
) -> None:
    """Find what is wrong, and print the command that mends it. Exits 1 if anything is."""
    if not output.show("doctor", as_json, _render, deep=deep, workflow=workflow)["healthy"]:
        raise typer.Exit(client.REFUSED)
    if not as_json:
        all_clear = (
            "Nothing is wrong."
            if deep
            else "Nothing is wrong with the setup. --deep looks for stuck work too."
        )
        typer.secho(all_clear, fg="green")


def _render(diagnosis: Any) -> None:
    for finding in diagnosis["findings"]:
        colour = "red" if finding["severity"] == "error" else "yellow"
        typer.secho(f"{finding['kind']}: {cell(finding['message'])}", fg=colour, bold=True)
        typer.echo(f"  {cell(finding['hint'])}\n")
