"""The wrapper of every change: begin, plan under lock, apply, audit."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from rflow_admin.calls import Caller
from rflow_admin.problems import ApiError, Code
from rflow_admin.tokens import Actor
from rflow_engine.workflows import definitions
from rflow_engine.workflows.definitions import Revision
from rflow_journal import audit, runs, workflows
from rflow_journal.base import Connection
from rflow_journal.statuses import AuditKind
from rflow_project.models.config import Role
from rflow_project.models.project import Project
from rflow_runtime.secrets import redact
from rflow_values import exact_json

Words = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class ChangeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    confirm: StrictBool = False
    """Without it, the reply is only the plan."""
    reason: Words | None = None
    plan_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")] | None = None
    """Applies the change only if its consequences are still those of that plan. It works once."""


class PlanView(BaseModel):
    id: str
    summary: str
    warnings: list[str]
    details: dict[str, Any]


class ChangeReply(BaseModel):
    applied: bool
    plan: PlanView
    result: dict[str, Any] | None


@dataclass(frozen=True)
class Plan:
    summary: str
    warnings: list[str] = field(default_factory=list)
    details: Mapping[str, object] = field(default_factory=dict)
    # What must be unchanged for a plan id to hold, if not all of the above.
    essence: Any = None


@dataclass(frozen=True)
class Context:
    db: Connection
    revision: Revision
    actor: Actor
    reason: str | None

    @property
    def project(self) -> Project:
        return self.revision.project


@dataclass
class Change(ABC):
    """Its fields are the arguments that are audited, and the first is the target."""

    action: ClassVar[str]
    role: ClassVar[Role] = "operator"
    touches_many_runs: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.workflow_name: str | None = None  # `plan` fills it in, for the audit row

    @abstractmethod
    async def plan(self, cx: Context) -> Plan:
        """What the change would do, after locking what it touches. It raises ApiError to refuse, and writes nothing."""

    @abstractmethod
    async def apply(self, cx: Context) -> Mapping[str, object]:
        """The change's result, which is one of `results`. It runs just after `plan`, in the same transaction."""


def wrong_state(detail: str) -> ApiError:
    return ApiError(Code.WRONG_STATE, detail)


async def submit(caller: Caller, change: Change, request: ChangeRequest | None) -> ChangeReply:
    caller.actor.require(change.role)
    async with caller.turns:
        return await caller.database.transact(_carry_out, caller.actor, change, request or ChangeRequest())


async def _carry_out(db: Connection, actor: Actor, change: Change, request: ChangeRequest) -> ChangeReply:
    # Before the snapshot is taken. A row lock would come after it, and on a busy workflow the call would
    # then lose to the other services every time.
    await workflows.lock_all(db)
    if change.touches_many_runs:
        await runs.lock_all(db)
    cx = Context(db, await definitions.load(db), actor, redact(request.reason))
    plan = await change.plan(cx)
    args = redact(asdict(change))
    essence = [plan.summary, plan.warnings, plan.details] if plan.essence is None else plan.essence
    fingerprint = exact_json.digest([change.action, args, essence])
    plan_id = f"{secrets.token_hex(8)}-{fingerprint}"

    record = partial(
        audit.record,
        db,
        actor=actor.name,
        action=change.action,
        target=str(next(iter(args.values())) or "*"),
        args=args,
        reason=cx.reason,
        workflow_name=change.workflow_name,
        summary=plan.summary,
    )
    result = None
    if request.confirm:
        if request.plan_id and not request.plan_id.endswith(f"-{fingerprint}"):
            raise ApiError(
                Code.PLAN_STALE, f"the consequences have changed since that plan. Now: {plan.summary}"
            )
        if request.plan_id and await audit.has_plan(db, request.plan_id):
            raise ApiError(Code.PLAN_STALE, "that plan has been applied already")
        plan_id = request.plan_id or plan_id
        result = dict(await change.apply(cx))
        await record(AuditKind.CHANGE, plan_id=plan_id)
    elif cx.project.config.audit_reads:
        await record(AuditKind.READ)
    view = PlanView(id=plan_id, summary=plan.summary, warnings=plan.warnings, details=dict(plan.details))
    return ChangeReply(applied=request.confirm, plan=view, result=result)
