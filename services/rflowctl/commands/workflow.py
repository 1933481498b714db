"""`workflow`."""

from typing import Annotated, Any

import typer

from rflowctl import output
from rflowctl.changing import Reason, Yes, change, raw_json
from rflowctl.client import route
from rflowctl.output import Json, WorkflowName

app = output.group("List, pause, resume and trigger workflows.")


output.add_listing(
    app,
    "workflows",
    {"name": "name", "trigger": "trigger", "paused by": "paused_by", "description": "description"},
    "List workflows.",
)


@app.command()
def show(workflow: WorkflowName, as_json: Json = False) -> None:
    """Show a workflow's trigger and its steps."""
    steps: output.Columns = {
        name: name for name in ("id", "action", "settings", "condition", "for_each", "approval")
    }

    def render(found: Any) -> None:
        output.fields(
            {name: found[name] for name in ("description", "trigger", "trigger_settings", "paused_by")}
        )
        output.table("Steps", steps, found["steps"])

    output.show(route("workflows", workflow), as_json, render)


@app.command()
def pause(workflow: WorkflowName, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Hold every run at its next step."""
    change(route("workflows", workflow, "pause"), yes, as_json, reason=reason)


@app.command()
def resume(workflow: WorkflowName, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Lift an operator's pause or a halt."""
    change(route("workflows", workflow, "resume"), yes, as_json, reason=reason)


@app.command()
def trigger(
    workflow: WorkflowName,
    input: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="What the run sees as trigger.input. @FILE reads JSON or YAML."),
    ] = None,
    csv: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="Puts a spreadsheet's rows in input.NAME.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="Marks a repeat. A workflow that sends needs one.")] = None,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Start a manual or cron workflow."""
    if csv or (input or "").startswith("@"):
        from rflowctl.input_files import trigger_input  # it is slow to import

        input = trigger_input(input, csv or ())
    change(
        route("workflows", workflow, "trigger"),
        yes,
        as_json,
        input=raw_json(input, "--input"),
        key=key,
        reason=reason,
    )
