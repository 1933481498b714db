"""`archive`."""

from typing import Annotated

import typer

from rflowctl import output
from rflowctl.output import OutputFile, Workflow

app = output.group("Export the history.")


@app.command()
def export(
    file: OutputFile = None,
    workflow: Workflow = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Stream runs, steps, sends and audit rows as JSON Lines."""
    output.download("archive", file, workflow=workflow)
