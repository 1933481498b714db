"""`networks`."""

from rflowctl import output
from rflowctl.changing import Reason, Yes, change
from rflowctl.client import route
from rflowctl.output import Json

app = output.group("Networks and their endpoints.")


@app.command()
def resume(name: str, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Go on after a reorg that was deeper than max_reorg_depth."""
    change(route("networks", name, "resume"), yes, as_json, reason=reason)
