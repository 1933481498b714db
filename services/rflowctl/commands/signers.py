"""`signers`."""

from typing import Annotated

import typer

from rflowctl import output
from rflowctl.changing import Reason, Yes, change
from rflowctl.client import route
from rflowctl.output import Json

app = output.group("Freeze and unfreeze signers.")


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
