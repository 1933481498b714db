"""`audit`."""

from typing import Annotated

import typer

from rflowctl import output
from rflowctl.client import route
from rflowctl.output import After, Json, Limit, Workflow
from rflowctl.text import moment

app = output.group("Read the audit log.")
COLUMNS: output.Columns = {
    "time": lambda entry: moment(entry["created_at"]),
    "actor": "actor",
    "action": "action",
    "target": "target",
    "reason": "reason",
    "runs": lambda entry: entry.get("run_count") or None,
    "id": "id",
}


@app.command("ls")
def list_audit(
    kind: Annotated[str, typer.Option(help="change or read.")] = "change",
    workflow: Workflow = None,
    actor: Annotated[str | None, typer.Option(help="Only this person's or token's.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as runs.retry.")] = None,
    run: Annotated[str | None, typer.Option(help="Only what concerns this run's lineage.")] = None,
    since: Annotated[str | None, typer.Option(help="A time, or an age such as 2h.")] = None,
    before: Annotated[str | None, typer.Option(help="A time, or an age such as 2h.")] = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List who did what, newest first."""
    filters = {"actor": actor, "action": action, "run": run, "since": since, "before": before}
    output.show_list(
        "audit", as_json, COLUMNS, kind=kind, workflow=workflow, limit=limit, after=after, **filters
    )


@app.command()
def plan(
    plan_id: Annotated[str, typer.Argument(metavar="ID", help="The plan's id.")], as_json: Json = False
) -> None:
    """Say whether a plan has been applied."""
    output.show(route("plans", plan_id), as_json, output.fields)
