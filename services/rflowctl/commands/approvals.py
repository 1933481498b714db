"""`approvals`."""

from typing import Annotated, Any

import typer

from rflowctl import output
from rflowctl.changing import Reason, RequiredReason, Yes, change
from rflowctl.client import route
from rflowctl.commands.questions import BUDGETS, Within
from rflowctl.output import After, Items, ItemsAfter, Json, Limit, Workflow
from rflowctl.text import counts, moment, money

app = output.group("List and decide approvals.")

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="The approval's id.")]

COLUMNS: output.Columns = {
    "id": "id",
    "workflow": "workflow",
    "run": "run_id",
    "status": lambda approval: (
        approval["status"] + (" (REJECTED before)" if approval.get("rejections") else "")
    ),
    "approvals": lambda approval: f"{len(approval['approvers'])} of {approval['required']}",
    "expires": lambda approval: moment(approval["expires_at"]),
    "then": "on_timeout",
    "call": "summary",
}


@app.command("ls")
def list_approvals(
    everything: Annotated[bool, typer.Option("--all", help="Decided ones too.")] = False,
    workflow: Workflow = None,
    limit: Limit = None,
    after: After = None,
    as_json: Json = False,
) -> None:
    """List pending approvals."""
    output.show_list(
        "approvals",
        as_json,
        COLUMNS,
        all=everything,
        workflow=workflow,
        limit=limit,
        after=after,
        items=None if as_json else 0,
    )


@app.command()
def show(
    approval_id: ApprovalId, items: Items = None, items_after: ItemsAfter = None, as_json: Json = False
) -> None:
    """Show an approval, with each call that it is for."""
    calls: output.Columns = {name: name for name in ("to", "function", "args", "value")}

    def render(approval: Any) -> None:
        output.table(None, COLUMNS, [approval])
        output.table("Calls", calls, approval["call"].get("items", [approval["call"]]))
        output.more_items(approval)

    output.show(
        route("approvals", approval_id), as_json, render, **output.item_page(items, items_after, as_json)
    )


@app.command()
def review(
    approval_id: ApprovalId,
    find: Within = None,
    items: Items = None,
    items_after: ItemsAfter = None,
    as_json: Json = False,
) -> None:
    """Show its amounts, the largest and the new recipients first, and the budgets that are left."""
    calls: output.Columns = {
        "key": "key",
        "what": "text",
        "note": lambda item: ", ".join(["largest"] * item["is_largest"] + ["NEW"] * item["is_new"]),
        "state": "state",
    }

    def render(found: Any) -> None:
        totals = ", ".join(map(money, found["totals"]))
        output.fields({"it": found["standing"], "in all": totals or None, "calls": counts(found["states"])})
        for earlier in found["rejections"]:
            output.warn(
                f"it was REJECTED before, by {earlier['by']}: {earlier['reason'] or 'no reason given'}"
            )
        for why in filter(None, (*found["held_by"], found["cannot_approve"])):
            output.warn(why)
        output.table("Calls", calls, found["items"])
        output.more_items(found)
        if found["budgets"]:
            output.table("Budgets", {**BUDGETS, "too small": "is_exceeded"}, found["budgets"])

    output.show(
        route("approvals", approval_id, "review"),
        as_json,
        render,
        q=find,
        items=items,
        items_after=items_after,
    )


@app.command()
def approve(approval_id: ApprovalId, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Say yes to exactly this call."""
    change(route("approvals", approval_id, "approve"), yes, as_json, reason=reason)


@app.command()
def reject(approval_id: ApprovalId, reason: RequiredReason, yes: Yes = False, as_json: Json = False) -> None:
    """Say no, which fails the step."""
    change(route("approvals", approval_id, "reject"), yes, as_json, reason=reason)


@app.command()
def expire(approval_id: ApprovalId, reason: Reason = None, yes: Yes = False, as_json: Json = False) -> None:
    """Take the on_timeout path now. For proceed, this broadcasts."""
    change(route("approvals", approval_id, "expire"), yes, as_json, reason=reason)
