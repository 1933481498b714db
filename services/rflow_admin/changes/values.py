"""`values set`."""

from dataclasses import dataclass
from typing import Any

from rflow_admin.changes.base import Change, Context, Plan, wrong_state
from rflow_admin.changes.results import ValueResult
from rflow_admin.changes.targets import find_declared
from rflow_admin.problems import ApiError, Code
from rflow_admin.views.values import value_of
from rflow_engine.memory.base import address_of
from rflow_journal import counters, stored_values
from rflow_journal.base import now
from rflow_journal.counters import NewAddition
from rflow_project.models.action import MemoryUse
from rflow_project.models.base import to_amount
from rflow_runtime.secrets import conceal, redact
from rflow_values import exact_json
from rflow_values.errors import BadValue, shown


@dataclass
class SetValue(Change):
    action = "values.set"

    key: str
    workflow: str | None
    namespace: str | None
    kind: str | None
    value: Any

    async def plan(self, cx: Context) -> Plan:
        self.workflow_name = self.workflow
        use = self._find_use(cx)
        self._use = use
        address = address_of(use.kind, self.workflow, self.namespace, redact(self.key))
        self._stored = await (stored_values.lock if cx.will_apply else stored_values.get)(cx.db, address)
        self._previous = await value_of(cx.db, self._stored, await now(cx.db)) if self._stored else None
        self._value = self.value
        warnings = []
        if use.kind == "counter":
            self._previous = self._previous or 0
            try:
                self._value = to_amount(self.value)
            except BadValue as error:
                raise ApiError(Code.INVALID_REQUEST, f"value: {error}") from None
            warnings.append("this replaces all that runs have added, and counts as one addition made now")
        before = exact_json.dumps(self._previous)[:200]
        after = exact_json.dumps(redact(self._value))[:200]
        owner = self.workflow or f"the namespace {self.namespace}"
        what = f"the {use.kind} {shown(address.shown_key)} of {owner}"
        if exact_json.dumps(self._previous) == exact_json.dumps(self._value):
            raise wrong_state(f"{what} is already {before}")
        return Plan(f"set {what} from {before} to {after}", warnings, essence=[use.kind, self._previous])

    def _find_use(self, cx: Context) -> MemoryUse:
        """How a step uses this value. Raises if none does, since a mistyped name would set what nothing reads."""
        workflows = cx.project.workflows
        own = [find_declared(workflows, self.workflow, "workflow")] if self.workflow else workflows.values()
        uses = {
            use.kind: use
            for workflow in own
            for action in workflow.actions
            if (use := action.memory) and use.namespace == self.namespace and self.kind in (None, use.kind)
        }
        if not uses:
            owner = self.workflow or f"the namespace {self.namespace}"
            raise wrong_state(f"no step keeps a {self.kind or 'counter or a state'} in {owner}")
        if len(uses) > 1:
            raise ApiError(
                Code.INVALID_REQUEST, "kind: both a counter and a state are kept there, so say which"
            )
        return next(iter(uses.values()))

    async def apply(self, cx: Context) -> ValueResult:
        stored = self._stored
        assert stored is not None
        if stored.kind == "counter":
            new = NewAddition(None, None, self._value, stored.per or self._use.per, None)
            await counters.add(cx.db, stored, new, starts_afresh=True)
        else:
            await stored_values.write(cx.db, stored, *conceal(self._value))
        return {"kind": stored.kind, "value": redact(self._value), "previous": self._previous}
