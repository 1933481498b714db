"""`client.lineages`, `client.audit` and `client.sign_ins`."""

from typing import Literal, Unpack
from uuid import UUID

from rflow_sdk import replies
from rflow_sdk.operations import (
    AnyConnection,
    Call,
    ChangeOptions,
    Group,
    change,
    get,
    get_all,
    listing,
    operation,
)
from rflow_sdk.paths import route


class Lineages(Group[AnyConnection]):
    @listing
    def list(
        self,
        *,
        workflow: str | None = None,
        show: str | None = None,
        error_kind: str | None = None,
        change: int | None = None,
        order: Literal["newest", "oldest"] = "newest",
    ) -> Call[replies.LineageSummary]:
        """Each trigger once, as its newest run stands."""
        filters = {"workflow": workflow, "show": show, "error_kind": error_kind, "change": change}
        return get_all(replies.LineageSummary, "lineages", order=order, **filters)

    @operation
    def show(
        self,
        run_id: UUID | str,
        *,
        q: str | None = None,
        payments: int = 50,
        payments_after: int = 0,
        items: int = 0,
    ) -> Call[replies.LineageDetail]:
        query = {"q": q, "payments": payments, "payments_after": payments_after, "items": items}
        return get(replies.LineageDetail, route("lineages", run_id), **query)


class Audit(Group[AnyConnection]):
    @listing
    def list(
        self,
        *,
        workflow: str | None = None,
        kind: Literal["change", "read"] = "change",
        actor: str | None = None,
        action: str | None = None,
        run: UUID | str | None = None,
        since: str | None = None,
        before: str | None = None,
    ) -> Call[replies.AuditView]:
        filters = {
            "actor": actor,
            "action": action,
            "run": run and str(run),
            "since": since,
            "before": before,
        }
        return get_all(replies.AuditView, "audit", workflow=workflow, kind=kind, **filters)

    @operation
    def plan(self, plan_id: str) -> Call[replies.PlanOutcome]:
        """Whether a plan has been applied, for when the reply to that was lost."""
        return get(replies.PlanOutcome, route("plans", plan_id))


class SignIns(Group[AnyConnection]):
    @listing
    def list(self) -> Call[replies.SignInView]:
        return get_all(replies.SignInView, "sign-ins")

    @operation
    def end(self, actor: str, **options: Unpack[ChangeOptions]) -> Call[replies.ChangeReply]:
        """Ends every sign-in of a person or a token."""
        return change("sign-ins/end", options, actor=actor)
