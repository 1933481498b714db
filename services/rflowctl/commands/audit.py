"""`audit`."""

from typing import Annotated

import typer

from rflowctl import output
from rflowctl.output import After, Json, Limit, Workflow
from rflowctl.text import moment

app = output.group("Read the audit log.")
COLUMNS: output.Columns = {
    "time": lambda entry: moment(entry["created_at"]),
    "actor": "actor",
    "action": "action",
    "target": "target",
    "reason": "reason",
}


@app.command("ls")
def list_audit(
    kind: Annotated[str, typer.Option(help="change or read.")] = "change",
    workflow: Workflow = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List who did what, newest first."""
    output.show_list("audit", as_json, COLUMNS, kind=kind, workflow=workflow, limit=limit, after=after)
