"""`waits`."""

from rflowctl import output
from rflowctl.changing import RequiredReason, Yes, change
from rflowctl.client import route
from rflowctl.output import Json, RunId
from rflowctl.text import moment

app = output.group("List and cancel waits for events.")
COLUMNS: output.Columns = {
    "run": "run_id",
    "workflow": "workflow",
    "step": "step_id",
    "event": lambda wait: "{contract}.{name} on {network}".format(**wait["event"]),
    "deadline": lambda wait: moment(wait["deadline"]),
    "match": "match",
}
output.add_listing(app, "waits", COLUMNS, "List open waits.")


@app.command()
def cancel(run_id: RunId, reason: RequiredReason, yes: Yes = False, as_json: Json = False) -> None:
    """Fail a run that waits for an event or a signal."""
    change(route("waits", run_id, "cancel"), yes, as_json, reason=reason)
