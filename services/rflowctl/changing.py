"""Changes: print the plan, refuse without --yes, and otherwise apply that very plan."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from rflow_sdk.errors import ApiError
from rflowctl import client, output
from rflowctl.text import cell

_LONGEST_RESULT = 3000  # --json has the rest
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Apply the plan. Without it, it is only printed.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the audit log.")]
RequiredReason = Annotated[str, typer.Option("--reason", help="Why, for the audit log.")]
Paid = Annotated[
    list[str] | None, typer.Option(metavar="KEY", help="A step whose outcome is unknown did pay.")
]
Unpaid = Annotated[
    list[str] | None, typer.Option(metavar="KEY", help="Such a step did not pay, and may be sent again.")
]


class RawJson(str):
    """JSON as it was typed. Parsing and printing it again would round its numbers."""


def raw_json(text: str | None, option: str) -> RawJson | None:
    if text is None:
        return None
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        client.fail(f"{option} is not valid JSON: {error}", client.USAGE)
    return RawJson(text)


def post(path: str, as_json: bool, fields: dict[str, Any]) -> Any:
    members = (
        f"{json.dumps(name)}: {value if isinstance(value, RawJson) else json.dumps(value)}"
        for name, value in fields.items()
        if value is not None
    )
    body = f"{{{', '.join(members)}}}".encode(errors="surrogateescape")
    while True:
        try:
            wait = fields.get("wait", 0)
            return client.request(
                "POST", path, as_json=as_json, wait=wait, content=body, expected="STILL_READING"
            )
        except ApiError:
            typer.echo("An executor is still reading the chain.", err=True)


def refuse_unless(yes: bool) -> None:
    if not yes:
        typer.secho("Nothing was changed. Add --yes to apply this plan.", err=True, fg="yellow")
        raise typer.Exit(client.REFUSED)


def change(
    path: str, yes: bool, as_json: bool, show_details: Callable[[Any], None] | None = None, /, **fields: Any
) -> Any:
    """The change's result, after printing its plan. With --json that goes to standard error, out of a parser's way."""
    reply = post(path, as_json, fields)
    plan = reply.json()["plan"]
    if show_details and not as_json:
        show_details(plan["details"])
    typer.echo(f"Plan: {cell(plan['summary'])}", err=as_json)
    for line in plan.get("amounts", ()):
        typer.echo(f"  {cell(line)}", err=as_json)
    for warning in plan["warnings"]:
        output.warn(warning, err=as_json)
    if yes:
        reply = post(path, as_json, {**fields, "confirm": True, "plan_id": plan["id"]})
    if as_json:
        typer.echo(reply.text)
    refuse_unless(yes)
    if not as_json:
        typer.secho("Applied.", fg="green")
        result = reply.json()["result"]
        output.fields({name: value for name, value in result.items() if len(cell(value)) < _LONGEST_RESULT})
    return reply.json()["result"]
