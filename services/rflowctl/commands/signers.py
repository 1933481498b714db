"""`signers`."""

import time
from typing import Annotated, Any

import typer

from rflowctl import client, output
from rflowctl.changing import Reason, Yes, change, post
from rflowctl.client import route
from rflowctl.output import Json

app = output.group("Freeze, unfreeze and recover signers.")
_BETWEEN_LOOKS = 2


@app.command()
def freeze(
    name: str,
    cancel_pending: Annotated[
        bool, typer.Option("--cancel-pending", help="Race each open nonce with a no-op.")
    ] = False,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """The emergency stop: no new nonce and no bump."""
    change(route("signers", name, "freeze"), yes, as_json, cancel_pending=cancel_pending, reason=reason)


@app.command()
def unfreeze(name: str, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Let a signer sign again."""
    change(route("signers", name, "unfreeze"), yes, as_json, reason=reason)


@app.command()
def recover(
    name: str,
    paid: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="A held payment that a found call has made.")
    ] = None,
    unpaid: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="A held payment that is to be sent, or all.")
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="TX_HASH", help="A found transaction that no run will come for, or all."),
    ] = None,
    cancel_pending: Annotated[
        bool,
        typer.Option("--cancel-pending", help="Race what the key has pending, and do not only wait for it."),
    ] = False,
    wait: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, help="How long to wait for what is pending.")
    ] = 120,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """After a restore: adopt what was paid already, and then unfreeze. Exits 1 if it stays frozen."""
    path = route("signers", name, "recover")
    if yes and (pending := post(path, as_json, {}).json()["plan"]["details"]["pending"]):
        if cancel_pending:
            post(path, as_json, {"cancel_pending": True, "confirm": True, "reason": reason})
        typer.echo(f"Waiting for {pending} transaction(s) to be confirmed.", err=True)
        deadline = time.monotonic() + wait
        while time.monotonic() < deadline and post(path, as_json, {}).json()["plan"]["details"]["pending"]:
            time.sleep(_BETWEEN_LOOKS)
    words = {"paid": paid, "unpaid": unpaid, "forget": forget, "cancel_pending": cancel_pending and not yes}
    if change(path, yes, as_json, _show_recovery, reason=reason, **words)["frozen"]:
        raise typer.Exit(client.REFUSED)


def _show_recovery(details: Any) -> None:
    payment = {"run": "run_id", "step": "step_id", "call": "call"}
    place = {"nonce": "nonce", "transaction": "tx_hash"}
    content = {
        "account": "account",
        "to": "to",
        "token": "token",
        "units": "raw_amount",
        "function": "function",
    }
    for name, title, columns in (
        ("matched", "Made already, and adopted", payment | place),
        ("without_run", "On the chain, with no run", place | content),
        ("forgotten", "To be forgotten", place | content),
        ("held", "Held for you to decide", payment | {"why": "why"}),
        ("will_send", "To be sent", payment),
    ):
        output.table(title, columns, details[name])
    typer.echo()
