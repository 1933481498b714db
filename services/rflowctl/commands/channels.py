"""`channels`."""

from typing import Annotated

import typer

from rflowctl import client, output
from rflowctl.changing import change
from rflowctl.client import route
from rflowctl.output import Json

app = output.group("Prove that alerts arrive.")


@app.command()
def test(
    name: str, yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False, as_json: Json = False
) -> None:
    """Have the monitor send one message. It changes nothing, so it needs no --yes."""
    if change(route("channels", name, "test"), True, as_json)["status"] != "delivered":
        raise typer.Exit(client.REFUSED)
