"""`sign-ins`."""

from typing import Annotated

import typer

from rflowctl import output
from rflowctl.changing import Reason, Yes, change
from rflowctl.output import After, Json, Limit
from rflowctl.text import moment

app = output.group("List and end sign-ins to the console.")


@app.command("ls")
def list_sign_ins(limit: Limit = None, after: After = None, as_json: Json = False) -> None:
    """List who is signed in."""
    columns: output.Columns = {
        "actor": "actor",
        "through": lambda sign_in: sign_in["issuer"] or "a token",
        "since": lambda sign_in: moment(sign_in["created_at"]),
        "until": lambda sign_in: moment(sign_in["expires_at"]),
    }
    output.show_list("sign-ins", as_json, columns, limit=limit, after=after)


@app.command()
def end(
    actor: Annotated[str, typer.Argument(help="An email address, or a token's name.")],
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """End all of somebody's sign-ins."""
    change("sign-ins/end", yes, as_json, actor=actor, reason=reason)
