"""`ledger`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from rflowctl import client, jobs, output
from rflowctl.changing import post
from rflowctl.output import Json, OutputFile, Workflow
from rflowctl.text import cell

app = output.group("Export the books, and compare them with the chain.")

From = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="A day, a month, or a time with its zone.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="DATE", help="The last day or month, which is included.")
]
Timezone = Annotated[str, typer.Option(help="Where the days begin and end, such as Europe/Berlin.")]
Signer = Annotated[str | None, typer.Option(help="Only this signer's.")]
Network = Annotated[str | None, typer.Option(help="Only on this network.")]
Token = Annotated[str | None, typer.Option(help="A contract's name, an address, or native.")]
Counterparty = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Only what went to it, or came from it.")
]


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


class Grouping(StrEnum):
    TOKEN = "token"
    WORKFLOW = "workflow"
    COUNTERPARTY = "counterparty"
    DAY = "day"


def _amount(item: Any, name: str = "amount") -> str | None:
    """In whole tokens, or else in the smallest units."""
    raw = item[f"raw_{name}"]
    return item[name] or (None if raw is None else f"{raw} units")


def _filters(*values: str | None) -> dict[str, str | None]:
    """The query of the options that `export` and `summary` share, given in this order."""
    names = ("from", "to", "timezone", "signer", "network", "token", "workflow", "counterparty")
    return dict(zip(names, values, strict=True))


@app.command()
def export(
    first: From = None,
    last: To = None,
    form: Annotated[Format, typer.Option("--format")] = Format.CSV,
    file: OutputFile = None,
    timezone: Timezone = "UTC",
    signer: Signer = None,
    network: Network = None,
    token: Token = None,
    workflow: Workflow = None,
    counterparty: Counterparty = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write each transfer, receipt, fee and allowance, oldest first."""
    filters = _filters(first, last, timezone, signer, network, token, workflow, counterparty)
    output.download("ledger/export", file, format="jsonl" if as_json else form.value, **filters)


@app.command()
def summary(
    by: Annotated[Grouping, typer.Option()] = Grouping.TOKEN,
    first: From = None,
    last: To = None,
    timezone: Timezone = "UTC",
    signer: Signer = None,
    network: Network = None,
    token: Token = None,
    workflow: Workflow = None,
    counterparty: Counterparty = None,
    as_json: Json = False,
) -> None:
    """Give totals by token, workflow, counterparty or day."""

    def render(reply: Any) -> None:
        group: output.Columns = {} if by is Grouping.TOKEN else {by.value: "group"}
        same = {name: name for name in ("network", "token", "symbol", "kind", "lines")}
        output.table(None, {**group, **same, "amount": _amount}, reply["items"])
        if reply["unbooked"]:
            output.warn(f"{reply['unbooked']} send(s) of an earlier release are not booked yet", err=True)

    filters = _filters(first, last, timezone, signer, network, token, workflow, counterparty)
    output.show("ledger/summary", as_json, render, by=by.value, **filters)


@app.command()
def balances(
    at: Annotated[str, typer.Option(metavar="DATE", help="A day or a month.")],
    timezone: Timezone = "UTC",
    signer: Signer = None,
    network: Network = None,
    as_json: Json = False,
) -> None:
    """Read each account's opening and closing balances from the chain."""
    fields = {"at": at, "timezone": timezone, "signer": signer, "network": network}
    if _run("balances", "Reading balances", as_json, fields, _render_balances)["error"]:
        raise typer.Exit(client.REFUSED)


@app.command()
def reconcile(
    from_block: Annotated[int | None, typer.Option()] = None,
    to_block: Annotated[int | None, typer.Option(help="By default, the newest that is confirmed.")] = None,
    first: From = None,
    last: To = None,
    timezone: Timezone = "UTC",
    signer: Signer = None,
    network: Network = None,
    as_json: Json = False,
) -> None:
    """Compare the ledger with the chain. Exits 1 for a difference, or if anything could not be checked."""
    period = {"from_block": from_block, "to_block": to_block, "from": first, "to": last, "timezone": timezone}
    fields = {**period, "signer": signer, "network": network}
    if not _run("reconciliations", "Reconciling", as_json, fields, _render_reconciliation)["agrees"]:
        raise typer.Exit(client.REFUSED)


def _run(kind: str, doing: str, as_json: bool, fields: dict[str, Any], render: Any) -> Any:
    path = client.route("ledger", kind, post(client.route("ledger", kind), as_json, fields).json()["id"])
    jobs.wait_for(path, doing)
    return output.show(path, as_json, render)


def _render_balances(report: Any) -> None:
    if report["error"]:
        client.fail(report["error"], client.REFUSED)
    for each in report["ranges"]:
        blocks = f"blocks {each['from_block']} to {each['to_block']}"
        typer.echo(
            f"{cell(each['network'])}: {blocks if each['from_block'] <= each['to_block'] else 'no blocks'}"
        )
    columns: output.Columns = {
        **{name: name for name in ("network", "signer", "account", "token", "symbol")},
        "opening": lambda item: _amount(item, "opening") or "unknown",
        "closing": lambda item: _amount(item, "closing") or "unknown",
    }
    output.table("Balances", columns, report["balances"])


def _render_reconciliation(report: Any) -> None:
    _render_balances(report)
    columns: output.Columns = {
        **{name: name for name in ("kind", "network", "signer", "account")},
        "amount": _amount,
        "token": lambda item: item["symbol"] or item["token"],
        "transaction": "tx_hash",
        "what": "message",
    }
    counts = report["counts"]
    for name, title in (
        ("unasked", "Came in unasked"),
        ("unchecked", "UNCHECKED"),
        ("differences", "DIFFERENCES"),
    ):
        if counts[name]:
            shown = f", of which the first {len(report[name])}" if counts[name] > len(report[name]) else ""
            output.table(f"{title}: {counts[name]}{shown}", columns, report[name])
    if report["agrees"]:
        typer.secho(
            f"\nThe ledger agrees with the chain, in {report['transactions']} transaction(s).", fg="green"
        )
    else:
        typer.secho(
            f"\n{counts['differences']} difference(s), and {counts['unchecked']} unchecked.", fg="red"
        )
