"""`state`."""

from typing import Any

import typer

from rflowctl import output
from rflowctl.commands import approvals, audit, circuit, cursors, delays, sessions, waits
from rflowctl.output import Json, Limit, Workflow
from rflowctl.text import counts

app = output.group("See everything that can be stuck.")
_SECTIONS = {
    "waits": waits,
    "delays": delays,
    "approvals": approvals,
    "cursors": cursors,
    "circuits": circuit,
    "sessions": sessions,
    "repairs": audit,
}


@app.command()
def inspect(workflow: Workflow = None, limit: Limit = None, as_json: Json = False) -> None:
    """Show runs by status, waits, delays, approvals, cursors, breakers and the latest repairs."""
    output.show("state", as_json, _render, workflow=workflow, limit=limit)


def _render(state: Any) -> None:
    typer.echo(f"Runs: {counts(state['runs']) or 'none'}")
    for name, commands in _SECTIONS.items():
        title = name.capitalize() + (" (the newest; `ls` has more)" if name in state["truncated"] else "")
        output.table(title, commands.COLUMNS, state[name])
