"""`cursors`."""

from typing import Annotated

import typer

from rflowctl import output
from rflowctl.changing import Reason, Yes, change
from rflowctl.client import route
from rflowctl.output import Json, WorkflowName
from rflowctl.text import moment

app = output.group("List cursors, and move one.")
COLUMNS: output.Columns = {
    "workflow": "workflow",
    "network": "network",
    "block": "block",
    "lag": "lag",
    "moved": lambda cursor: moment(cursor["moved_at"]),
}
output.add_listing(app, "cursors", COLUMNS, "List cursors.")


@app.command("set")
def set_cursor(
    workflow: WorkflowName,
    network: str,
    block: Annotated[int, typer.Option(help="The last block that counts as processed.")],
    allow_history: Annotated[
        bool, typer.Option("--allow-history", help="Rescan even events that another workflow has paid for.")
    ] = False,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Rescan from a lower block, or skip to a higher one."""
    change(
        route("cursors", workflow, network, "set"),
        yes,
        as_json,
        block=block,
        allow_history=allow_history or None,
        reason=reason,
    )
