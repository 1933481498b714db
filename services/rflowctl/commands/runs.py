"""`runs`."""

from typing import Annotated, Any

import typer

from rflowctl import client, output
from rflowctl.changing import Paid, Reason, RequiredReason, Unpaid, Yes, change, raw_json
from rflowctl.client import route
from rflowctl.commands import lineages
from rflowctl.commands import sends as send_commands
from rflowctl.output import After, Items, ItemsAfter, Json, Limit, RunId, Workflow
from rflowctl.text import cell, moment

app = output.group("Inspect, repair, replay and roll back runs.")
app.add_typer(lineages.app)

Status = Annotated[str | None, typer.Option(help="Only runs with this status, such as dead_letter.")]


def _message(item: Any) -> Any:
    return item["error"] and item["error"]["message"]


@app.command("ls")
def list_runs(
    workflow: Workflow = None,
    status: Status = None,
    tx: Annotated[
        str | None, typer.Option(help="Only runs that sent, or were started by, this hash.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(help="Only runs of this trigger key. It needs --workflow.")
    ] = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first."""
    columns: output.Columns = {
        "id": "id",
        "workflow": "workflow",
        "status": "status",
        "created": lambda run: moment(run["created_at"]),
        "error": lambda run: (_message(run) or "")[:100],
    }
    output.show_list(
        "runs", as_json, columns, workflow=workflow, status=status, tx=tx, key=key, limit=limit, after=after
    )


@app.command()
def show(run_id: RunId, items: Items = None, items_after: ItemsAfter = None, as_json: Json = False) -> None:
    """Show a run with its steps and transactions."""
    output.show(route("runs", run_id), as_json, _render, **output.item_page(items, items_after, as_json))


@app.command()
def result(
    run_id: RunId,
    wait: Annotated[float, typer.Option(metavar="SECONDS", help="Wait up to 60 s for it to settle.")] = 0,
    as_json: Json = False,
) -> None:
    """Show what has become of a run and its replays. Exits 1 unless it has completed."""
    found = output.show(route("runs", run_id, "result"), as_json, output.fields, wait=wait)
    if found["status"] != "completed":
        raise typer.Exit(client.REFUSED)


@app.command()
def signal(
    run_id: RunId,
    name: str,
    body: Annotated[str | None, typer.Option(metavar="JSON", help="What the wait gives as `body`.")] = None,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """End a wait for this signal, now or when the run reaches it."""
    change(route("runs", run_id, "signals", name), yes, as_json, body=raw_json(body, "--body"), reason=reason)


def _render(run: Any) -> None:
    output.fields(
        {
            "run": run["id"],
            "workflow": run["workflow"],
            "status": run["status"],
            "key": run.get("key"),
            "paid": f"{run['paid']}, and that is final" if run.get("final") else run.get("paid"),
            "output": run.get("output"),
            "waits for": run["waiting_for"],
            "error": run["error"] and f"{run['error']['kind']}: {_message(run)}",
            "flagged": "; ".join(run.get("flags", ())) or None,
            "closed": run.get("closed") and f"by {run['closed']['by']}: {run['closed']['reason']}",
            "approvals": "; ".join(
                f"{each['step_id']} {each['standing']}" for each in run.get("approvals", ())
            )
            or None,
            "replay of": run["parent_run_id"],
            "matrix": run["matrix"],
            "created": moment(run["created_at"]),
            "settled": moment(run["settled_at"]),
        }
    )
    typer.secho(f"\nTrigger ({run['trigger_kind']})", bold=True)
    output.fields(run["trigger"])
    steps: output.Columns = {
        "step": "id",
        "action": "action",
        "status": lambda step: step["status"] + (" (from the record)" if step["inherited"] else ""),
        "attempts": lambda step: len(step["attempts"]),
        "output or error": lambda step: _message(step) or _brief(step),
    }
    output.table("Steps", steps, run["steps"])
    if sends := [send for step in run["steps"] for send in step["transactions"]]:
        output.table("Transactions", send_commands.COLUMNS, sends)
    for step, counts in run.get("item_counts", {}).items():
        typer.echo(f"Items of {step}: {', '.join(f'{count:,} {status}' for status, count in counts.items())}")
    output.more_items(run)


def _brief(step: Any) -> Any:
    """The step's output, cut short for a table. --json has all of it."""
    bulky = {"http_call": "headers", "send_transaction": "events"}.get(step["action"])
    result = step["output"]
    text = cell(
        {key: value for key, value in result.items() if key != bulky} if isinstance(result, dict) else result
    )
    return text if len(text) <= 200 else f"{text[:200]}..."


OneRun = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="One run. Or name many, with the options.")
]


def _one_or_many(verb: str, run_id: str | None, workflow: str | None, status: str | None) -> str:
    if (run_id is None) == (workflow is None and status is None):
        client.fail("give either a run's id, or --workflow and --status", client.USAGE)
    return route("runs", verb) if run_id is None else route("runs", run_id, verb)


@app.command()
def retry(
    run_id: OneRun = None,
    workflow: Workflow = None,
    status: Status = None,
    error_kind: output.ErrorKind = None,
    paid: Paid = None,
    unpaid: Unpaid = None,
    include_rejected: Annotated[
        bool, typer.Option("--include-rejected", help="With many: take those that an approver rejected, too.")
    ] = False,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Go on from the failed step, under the current steps."""
    path = _one_or_many("retry", run_id, workflow, status)
    if run_id is None and (paid or unpaid):
        client.fail("--paid and --unpaid need a run's id", client.USAGE)
    fields = {"paid": paid, "unpaid": unpaid} if run_id else {"include_rejected": include_rejected or None}
    change(
        path, yes, as_json, workflow=workflow, status=status, error_kind=error_kind, reason=reason, **fields
    )


@app.command()
def cancel(
    reason: RequiredReason,
    run_id: OneRun = None,
    workflow: Workflow = None,
    status: Status = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """End unfinished runs. Nothing is undone."""
    path = _one_or_many("cancel", run_id, workflow, status)
    change(path, yes, as_json, workflow=workflow, status=status, reason=reason)


@app.command()
def dismiss(
    reason: RequiredReason,
    run_id: OneRun = None,
    workflow: Workflow = None,
    status: Status = None,
    error_kind: output.ErrorKind = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Mark dead letters as failed, when they need no more attention."""
    path = _one_or_many("dismiss", run_id, workflow, status)
    change(path, yes, as_json, workflow=workflow, status=status, error_kind=error_kind, reason=reason)


@app.command()
def close(
    reason: RequiredReason,
    run_id: OneRun = None,
    workflow: Workflow = None,
    status: Status = None,
    flagged: Annotated[bool, typer.Option("--flagged", help="Only runs that a reorg has flagged.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Record that runs were settled outside rflow. Nothing acts on them again."""
    path = _one_or_many("close", run_id, workflow, status or ("flagged" if flagged else None))
    change(path, yes, as_json, workflow=workflow, status=status, flagged=flagged or None, reason=reason)
