"""`sends`."""

from typing import Annotated, Any

import typer

from rflowctl import output
from rflowctl.output import After, Json, Limit, Workflow

app = output.group("List payments and signatures.")


def _carrier(send: dict[str, Any]) -> str | None:
    if carrier := send.get("carrier"):
        return str(carrier["kind"]) + (f" of {carrier['payments']}" if carrier["payments"] > 1 else "")
    return "signature" if "signs" in send["call"] else None


COLUMNS: output.Columns = {
    "step": "step_id",
    "status": lambda send: send["status"] if send.get("effect") in (None, "took_effect") else send["effect"],
    "network": "network",
    "signer": "signer",
    "via": _carrier,
    "nonce": "nonce",
    "attempts": lambda send: len(send["attempts"]),
    "max fee": lambda send: send["attempts"] and send["attempts"][-1]["max_fee"],
    "recipient": "recipient",
    "tx": "tx_hash",
    "note": lambda send: (
        "; ".join(filter(None, [send["error"] and send["error"]["message"], send["waiting_for"]])) or None
    ),
}


@app.command("ls")
def list_sends(
    pending: Annotated[bool, typer.Option("--pending", help="Only those not yet decided.")] = False,
    recipient: Annotated[str | None, typer.Option(metavar="ADDRESS")] = None,
    since: Annotated[str | None, typer.Option(help="An RFC 3339 time, or an age such as 2h.")] = None,
    workflow: Workflow = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List sends, newest first, with why each waits."""
    filters = {"pending": pending, "recipient": recipient, "since": since, "workflow": workflow}
    output.show_list("sends", as_json, {"run": "run_id", **COLUMNS}, limit=limit, after=after, **filters)
