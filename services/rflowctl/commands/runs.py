"""`runs`."""

from typing import Annotated, Any

import typer

from rflowctl import output
from rflowctl.client import route
from rflowctl.output import After, Json, Limit, Workflow
from rflowctl.text import cell, moment

app = output.group("Inspect and repair runs.")

RunId = Annotated[str, typer.Argument(metavar="ID", help="The run's id.")]
Status = Annotated[str | None, typer.Option(help="Only runs with this status, such as dead_letter.")]

SEND_COLUMNS: output.Columns = {
    "step": "step_id",
    "status": "status",
    "network": "network",
    "signer": "signer",
    "nonce": "nonce",
    "attempts": lambda send: len(send["attempts"]),
    "max fee": lambda send: send["attempts"] and send["attempts"][-1]["max_fee"],
    "recipient": "recipient",
    "tx": "tx_hash",
    "note": lambda send: send["waiting_for"] or _message(send),
}


def _message(item: Any) -> Any:
    return item["error"] and item["error"]["message"]


@app.command("ls")
def list_runs(
    workflow: Workflow = None,
    status: Status = None,
    tx: Annotated[
        str | None, typer.Option(help="Only runs that sent, or were started by, this hash.")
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
        "runs", as_json, columns, workflow=workflow, status=status, tx=tx, limit=limit, after=after
    )


@app.command()
def show(run_id: RunId, as_json: Json = False) -> None:
    """Show a run with its steps and transactions."""
    output.show(route("runs", run_id), as_json, _render)


def _render(run: Any) -> None:
    output.fields(
        {
            "run": run["id"],
            "workflow": run["workflow"],
            "status": run["status"],
            "error": run["error"] and f"{run['error']['kind']}: {_message(run)}",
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
        output.table("Transactions", SEND_COLUMNS, sends)


def _brief(step: Any) -> Any:
    """--json has the rest."""
    bulky = {"http_call": "headers", "send_transaction": "events"}.get(step["action"])
    result = step["output"]
    text = cell(
        {key: value for key, value in result.items() if key != bulky} if isinstance(result, dict) else result
    )
    return text if len(text) <= 200 else f"{text[:200]}..."
