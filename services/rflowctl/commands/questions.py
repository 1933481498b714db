"""`search`, `problems`, `budgets`, `directory` and `lineages`: what the console answers, in a terminal."""

from typing import Annotated, Any

import typer

from rflowctl import client, output
from rflowctl.client import route
from rflowctl.output import After, Json, Limit, RunId, Workflow
from rflowctl.text import counts, moment, money

app = output.group("Each trigger with its replays, and what it has paid.")

Within = Annotated[str | None, typer.Option("--find", help="Part of an item's key, an address or a hash.")]
_PAYMENTS: output.Columns = {
    "step": "step_id",
    "state": "state",
    "what": "text",
    "when": lambda payment: moment(payment["decided_at"]),
    "transaction": lambda payment: payment["explorer_url"] or payment["tx_hash"],
    "note": lambda payment: payment["waiting_for"] or payment["error"],
}
_LINEAGES: output.Columns = {
    "run": "run_id",
    "workflow": "workflow",
    "status": "status",
    "began": lambda lineage: moment(lineage["created_at"]),
    "sends": lambda lineage: counts(lineage["counts"]),
    "first": lambda lineage: next((each["text"] for each in lineage["payments"]), None),
    "note": lambda lineage: _note(lineage)[:100],
}
BUDGETS: output.Columns = {
    "signer": "signer",
    "network": lambda budget: budget["whole"]["network"],
    "budget": lambda budget: f"{money(budget['whole'])} per {budget['per']}",
    "spent": lambda budget: money(budget["spent"]),
    "left": lambda budget: money(budget["left"]),
}


def _note(lineage: Any) -> str:
    waits = lineage["waiting_for"] and f"waits for {lineage['waiting_for']}"
    return "; ".join(lineage["flags"]) or waits or (lineage["error"] or {}).get("message", "")


def _show_summary(lineage: Any, payments: Any) -> None:
    head = {"run": lineage["run_id"], **{name: lineage[name] for name in ("workflow", "key", "status")}}
    heard = lineage["transfer"] and lineage["transfer"]["text"]
    output.fields(
        {**head, "heard": heard, "sends": counts(lineage["counts"]) or "none", "note": _note(lineage) or None}
    )
    if payments:
        output.table(None, _PAYMENTS, payments)


def search(
    text: Annotated[str, typer.Argument(help="An address, a hash, a key, an id or its last 8 characters.")],
    workflow: Workflow = None,
    limit: Annotated[int | None, typer.Option(help="How many to show. [default: 25]")] = None,
    as_json: Json = False,
) -> None:
    """Say what has come of it: who was paid how much, or what it waits for. Exits 1 if nothing fits."""

    def render(found: Any) -> None:
        for lineage in found["items"]:
            _show_summary(lineage, lineage["payments"])
            typer.echo()
        if found["has_more"] or not found["items"]:
            typer.echo("There are older ones: raise --limit." if found["items"] else "Nothing fits.")
        for note in found["notes"]:
            output.warn(note)

    if not output.show("search", as_json, render, q=text, workflow=workflow, limit=limit)["items"]:
        raise typer.Exit(client.REFUSED)


def problems(as_json: Json = False) -> None:
    """List what is wrong or waiting, by cause, the oldest first."""
    columns: output.Columns = {
        "since": lambda group: moment(group["since"]),
        **{name: name for name in ("severity", "kind", "subject", "count", "message", "hint")},
    }
    output.show("problems", as_json, lambda reply: output.table(None, columns, reply["items"]))


def budgets(as_json: Json = False) -> None:
    """Show what is left of each budget."""
    output.show_list("budgets", as_json, BUDGETS)


def directory(as_json: Json = False) -> None:
    """List the addresses that have names."""

    def render(reply: Any) -> None:
        named = [(each["name"], *pair) for each in reply["networks"] for pair in each["addresses"].items()]
        columns: output.Columns = {name: name for name in ("network", "address", "name")}
        output.table(None, columns, (dict(zip(columns, row, strict=True)) for row in named))

    output.show("directory", as_json, render)


@app.command("ls")
def list_lineages(
    workflow: Workflow = None,
    show: Annotated[
        str | None, typer.Option(help="A status, or under_way, needs_repair, any_failure, flagged or closed.")
    ] = None,
    error_kind: output.ErrorKind = None,
    change: Annotated[int | None, typer.Option(help="Only those that this audit row concerns.")] = None,
    order: Annotated[str, typer.Option(help="newest or oldest.")] = "newest",
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List lineages, each as its newest run stands."""
    filters = {"workflow": workflow, "show": show, "error_kind": error_kind, "change": change}
    output.show_list("lineages", as_json, _LINEAGES, order=order, limit=limit, after=after, **filters)


@app.command("show")
def show_lineage(
    run_id: RunId,
    find: Within = None,
    after: Annotated[int | None, typer.Option(help="How many payments to pass over.")] = None,
    as_json: Json = False,
) -> None:
    """Show a lineage's payments, approvals and runs, and the repairs that it is open to."""

    def render(detail: Any) -> None:
        _show_summary(detail["summary"], detail["payments"])
        if detail["next_payments"]:
            typer.echo(f"There are more payments: add --after {detail['next_payments']}")
        typer.echo()
        facts = {
            "in all": ", ".join(map(money, detail["paid"])),
            "undone": ", ".join(map(money, detail["undone"])),
            "approvals": "; ".join(
                f"{each['step_id']} {each['standing']}" for each in detail["run"]["approvals"]
            ),
            "runs": ", ".join(f"{run['id']} ({run['status']})" for run in detail["runs"]),
            "reorgs": "; ".join(each["text"] for each in detail["reorgs"]),
            "open to": ", ".join(detail["offers"]["verbs"]),
        }
        output.fields({name: text or None for name, text in facts.items()})

    output.show(route("lineages", run_id), as_json, render, q=find, payments_after=after, items=0)
