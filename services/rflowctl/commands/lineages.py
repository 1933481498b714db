"""`runs checkpoints`, `replay`, `rollback` and `rollback-log`."""

from typing import Annotated, Any

import typer

from rflowctl import client, output
from rflowctl.changing import Paid, Reason, RequiredReason, Unpaid, Yes, change, raw_json
from rflowctl.client import route
from rflowctl.output import Items, ItemsAfter, Json, RunId
from rflowctl.text import moment

app = typer.Typer()
Metadata = Annotated[str | None, typer.Option(metavar="JSON", help="An object to keep with it.")]
_A_DAY = 86_400


@app.command()
def checkpoints(
    run_id: RunId, checkpoint: Annotated[str | None, typer.Argument()] = None, as_json: Json = False
) -> None:
    """List a run's checkpoints, or show one with its state."""
    columns: output.Columns = {
        "id": "id",
        "after step": lambda found: found["step_id"] or "(start)",
        "created": lambda found: moment(found["created_at"]),
    }

    def render(found: Any) -> None:
        output.table(None, columns, [found])
        typer.echo()
        steps = {f"steps.{step_id}": result for step_id, result in found["state"]["steps"].items()}
        output.fields({"trigger": found["state"]["trigger"], **steps})

    if checkpoint is None:
        output.show_list(route("runs", run_id, "checkpoints"), as_json, columns)
    else:
        output.show(route("runs", run_id, "checkpoints", checkpoint), as_json, render)


@app.command()
def replay(
    run_id: RunId,
    from_checkpoint: Annotated[
        str | None, typer.Option(help="Start just after this checkpoint, or this step.")
    ] = None,
    metadata: Metadata = None,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Run it again as a new run. What was paid is taken from the record."""
    fields = {
        "from_checkpoint_id": from_checkpoint,
        "metadata": raw_json(metadata, "--metadata"),
        "reason": reason,
    }
    change(route("runs", run_id, "replay"), yes, as_json, **fields)


@app.command()
def rollback(
    run_id: RunId,
    reason: RequiredReason,
    metadata: Metadata = None,
    allow_partial: Annotated[bool, typer.Option("--allow-partial", help="Undo what can be undone.")] = False,
    paid: Paid = None,
    unpaid: Unpaid = None,
    wait: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for the end.")] = _A_DAY,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Run the compensations, last step first, and wait for them."""
    fields = {"metadata": raw_json(metadata, "--metadata"), "allow_partial": allow_partial, "wait": wait}
    result = change(
        route("runs", run_id, "rollback"), yes, as_json, reason=reason, paid=paid, unpaid=unpaid, **fields
    )
    if result["status"] not in ("rolled_back", "rolling_back"):
        raise typer.Exit(client.REFUSED)


@app.command("rollback-log")
def rollback_log(
    run_id: RunId, items: Items = None, items_after: ItemsAfter = None, as_json: Json = False
) -> None:
    """Show each rollback of a run, and each compensation's outcome."""
    columns: output.Columns = {
        "compensation": "key",
        "action": "action",
        "outcome": "outcome",
        "finished": lambda done: moment(done["finished_at"]),
        "error": lambda done: done["error"] and done["error"]["message"],
    }

    def render(log: Any) -> None:
        for asked in log["items"]:
            output.fields(
                {
                    name: asked[name]
                    for name in ("status", "requested_at", "actor", "reason", "metadata", "left_out")
                }
            )
            output.table("Compensations", columns, asked["compensations"])
            output.more_items(asked)
            typer.echo()
        if not log["items"]:
            typer.echo("none")

    output.show(
        route("runs", run_id, "rollback-log"),
        as_json,
        render,
        **output.item_page(items, items_after, as_json),
    )
