"""`circuit`."""

from datetime import timedelta
from typing import Annotated

import typer

from rflow_values.durations import duration_text, to_duration
from rflow_values.errors import BadValue
from rflowctl import client, output
from rflowctl.changing import Reason, Yes, change
from rflowctl.client import route
from rflowctl.output import Json, WorkflowName
from rflowctl.text import moment

app = output.group("Inspect, reset and configure circuit breakers.")


def _duration(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else duration_text(timedelta(milliseconds=milliseconds))


COLUMNS: output.Columns = {
    "workflow": "workflow",
    "state": "state",
    "failures": lambda circuit: f"{circuit['failures']} of {circuit['settings']['failure_threshold']}",
    "enabled": lambda circuit: circuit["settings"]["enabled"],
    "window": lambda circuit: _duration(circuit["settings"]["window_ms"]),
    "reset timeout": lambda circuit: _duration(circuit["settings"]["reset_timeout_ms"]),
    "opened": lambda circuit: moment(circuit["opened_at"]),
    "overridden": lambda circuit: ", ".join(circuit["overridden"]),
}
output.add_listing(app, "circuits", COLUMNS, "List breakers.")


@app.command()
def show(workflow: WorkflowName, as_json: Json = False) -> None:
    """Show a breaker's state, failures and settings."""
    output.show(route("circuits", workflow), as_json, lambda circuit: output.table(None, COLUMNS, [circuit]))


@app.command()
def reset(workflow: WorkflowName, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Close a breaker."""
    change(route("circuits", workflow, "reset"), yes, as_json, reason=reason)


@app.command("set")
def configure(
    workflow: WorkflowName,
    enabled: Annotated[bool | None, typer.Option("--enabled/--disabled")] = None,
    failure_threshold: Annotated[int | None, typer.Option(help="Failed runs in a row that open it.")] = None,
    reset_timeout: Annotated[str | None, typer.Option(metavar="DURATION", help="Such as 60s.")] = None,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Override the file's settings, until they are next edited."""
    try:
        timeout = None if reset_timeout is None else to_duration(reset_timeout) // timedelta(milliseconds=1)
    except BadValue as error:
        client.fail(f"--reset-timeout: {error}", client.USAGE)
    settings = {"enabled": enabled, "failure_threshold": failure_threshold, "reset_timeout_ms": timeout}
    change(route("circuits", workflow, "configure"), yes, as_json, reason=reason, **settings)
