"""`sessions`."""

from rflowctl import output
from rflowctl.changing import Reason, Yes, change
from rflowctl.output import Json, Workflow
from rflowctl.text import moment

app = output.group("List and remove what rehearsals have left.")
COLUMNS: output.Columns = {
    "id": "id",
    "workflow": "workflow",
    "status": "status",
    "actor": "actor",
    "started": lambda session: moment(session["created_at"]),
}
output.add_listing(app, "sessions", COLUMNS, "List rehearsals.")


@app.command()
def clean(workflow: Workflow = None, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Remove rehearsals and their reports."""
    change("sessions/clean", yes, as_json, workflow=workflow, reason=reason)
