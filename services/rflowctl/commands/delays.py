"""`delays`."""

from rflowctl import output
from rflowctl.changing import Reason, Yes, change
from rflowctl.client import route
from rflowctl.output import Json, RunId
from rflowctl.text import moment

app = output.group("List and wake runs that wait for a time.")
COLUMNS: output.Columns = {
    "run": "run_id",
    "workflow": "workflow",
    "step": "step_id",
    "attempt": "attempt",
    "wakes": lambda delay: moment(delay["wake_at"]),
}
output.add_listing(app, "delays", COLUMNS, "List delays.")


@app.command()
def wake(run_id: RunId, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Resume a run now."""
    change(route("delays", run_id, "wake"), yes, as_json, reason=reason)
