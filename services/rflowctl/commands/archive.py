"""`archive`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rflowctl import client, output
from rflowctl.output import Workflow

app = output.group("Export the history.")


@app.command()
def export(
    file: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")
    ] = None,
    workflow: Workflow = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Stream runs, steps, sends and audit rows as JSON Lines."""
    with client.stream("GET", "archive", params={"workflow": workflow} if workflow else {}) as reply:
        if file is None:
            sys.stdout.buffer.writelines(reply.iter_bytes())
            return
        try:
            # An export that is cut short leaves an earlier file as it was.
            with (partial := file.with_name(f"{file.name}.partial")).open("wb") as written:
                written.writelines(reply.iter_bytes())
            partial.replace(file)
        except (OSError, ValueError) as error:
            client.fail(f"cannot write {file}: {getattr(error, 'strerror', error)}", client.USAGE)
