"""`values`."""

import json
from typing import Annotated

import typer

from rflowctl import output
from rflowctl.changing import RawJson, Reason, Yes, change
from rflowctl.output import After, Json, Limit, Workflow
from rflowctl.text import moment

app = output.group("List and mend counters and state.")

Namespace = Annotated[str | None, typer.Option(help="One that steps name, in place of a workflow.")]


@app.command("ls")
def list_values(
    workflow: Workflow = None,
    namespace: Namespace = None,
    key: Annotated[str | None, typer.Option(help="Only this key's.")] = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List counters and state."""
    columns: output.Columns = {
        **{name: name for name in ("kind", "workflow", "namespace", "key", "value", "per")},
        "changed": lambda value: moment(value["changed_at"]),
    }
    output.show_list(
        "values", as_json, columns, workflow=workflow, namespace=namespace, key=key, limit=limit, after=after
    )


@app.command("set")
def set_value(
    key: str,
    value: Annotated[str, typer.Argument(help="JSON, or else text. null clears a state.")],
    workflow: Workflow = None,
    namespace: Namespace = None,
    kind: Annotated[str | None, typer.Option(help="counter or state, where both are kept.")] = None,
    reason: Reason = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Set a counter's total or a state's value."""
    try:
        json.loads(value)
        value = RawJson(value)
    except (ValueError, RecursionError):
        pass
    change(
        "values/set",
        yes,
        as_json,
        key=key,
        value=value,
        workflow=workflow,
        namespace=namespace,
        kind=kind,
        reason=reason,
    )
